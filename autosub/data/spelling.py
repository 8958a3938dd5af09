"""When two spellings are one name."""

import unicodedata
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa

PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u200b\ufeff"
MISSING_MARKS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "\\N")
"""What R, pandas, spreadsheets and databases write in a cell that has no value."""


def canonical(name: str) -> str:
    """`name` as a dataset stores it: trimmed, in Unicode's composed form, with no non-breaking space."""
    return unicodedata.normalize("NFC", name.strip(PADDING).replace("\xa0", " "))


def unguarded(names: "pa.Array | pa.ChunkedArray", known: "pa.Array | pa.ChunkedArray") -> "pa.Array":
    """`names` without the apostrophe with which autosub's own files keep one from being a formula, as in `'@alice`.

    A name that is `known` with its apostrophe stays as it is.
    """
    import pyarrow.compute as pc

    return pc.if_else(pc.is_in(names, known), names, pc.replace_substring_regex(names, r"^'([=+\-@])", r"\1"))


def canonical_array(names: "pa.Array") -> "pa.Array":
    """The `canonical` form of `names` that are trimmed already. Nulls stay."""
    import pyarrow as pa
    import pyarrow.compute as pc

    unusual = pc.invert(pc.string_is_ascii(names)).fill_null(False)
    respelt = pa.array(map(canonical, names.filter(unusual).to_pylist()), pa.string())
    return pc.replace_with_mask(names, unusual, respelt)
