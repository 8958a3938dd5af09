"""When two spellings are one name."""

import unicodedata

PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u200b\ufeff"


def canonical(name: str) -> str:
    """`name` as a dataset stores it: trimmed, in Unicode's composed form, with no non-breaking space."""
    return unicodedata.normalize("NFC", name.strip(PADDING).replace("\xa0", " "))
