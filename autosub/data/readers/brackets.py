"""Refuses rows that a program printed as tuples, lists or JSON, whose brackets would become parts of names."""

import re
from collections.abc import Sequence

from autosub.data.readers.values import FirstRows
from autosub.errors import InputError

_NETWORKX_ROW = re.compile(r"[^{]+ \{.*\}")


def refuse_bracketed_rows(sample: FirstRows, where: object) -> None:
    """Raise if brackets enclose several cells in most rows of `sample`."""
    if 2 * sum(map(_is_bracketed, sample)) <= len(sample):
        return
    if all(_NETWORKX_ROW.fullmatch(" ".join(row)) for row in sample):
        raise InputError(
            f"{where}: the rows end in attributes in brackets, as NetworkX's write_edgelist writes them. Write the "
            "graph with write_graphml or, if it has only one relation, with data=False."
        )
    raise InputError(
        f"{where}: the rows are in brackets, as Python prints tuples and lists or as in JSON, and the brackets "
        "would become parts of names. Save the triples as CSV, or parse them and pass the list from Python."
    )


def _is_bracketed(row: Sequence[str]) -> bool:
    cells = [cell.strip() for cell in row if cell.strip()]
    if len(cells) == 1:
        return bool(re.fullmatch(r"[(\[{].*,.*[)\]}],?", cells[0]))
    opened = [sum(map(cell.count, "([{<")) - sum(map(cell.count, ")]}>")) for cell in cells]
    unbalanced = [count for count in opened if count]
    return bool(unbalanced) and unbalanced[0] > 0 > unbalanced[-1]
