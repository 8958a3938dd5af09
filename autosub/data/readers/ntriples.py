"""N-Triples."""

from collections import Counter
from itertools import islice
from pathlib import Path

import pyarrow as pa
from pyoxigraph import BlankNode, NamedNode, RdfFormat, parse

from autosub.data.readers.column_names import ROLES
from autosub.data.readers.lines import open_bytes, scan
from autosub.data.readers.rows import Rows, clean
from autosub.errors import InputError

_BOM = b"\xef\xbb\xbf"


def read_ntriples(path: Path) -> Rows:
    """The statements between entities, each named by its IRI or as `_:label`. Literals are counted."""
    scan(path)
    tables, literals = [pa.table(dict.fromkeys(ROLES, pa.array([], pa.string())))], 0
    with open_bytes(path) as file:
        file.seek(len(_BOM) if file.read(len(_BOM)) == _BOM else 0)
        statements = parse(file, RdfFormat.N_TRIPLES, lenient=True)
        try:
            while batch := list(islice(statements, 2**16)):
                rows = [tuple(map(_name, (s.subject, s.predicate, s.object))) for s in batch]
                links = [row for row in rows if row[2] is not None]
                literals += len(rows) - len(links)
                if links:
                    tables.append(pa.table(list(zip(*links, strict=True)), names=ROLES))
        except SyntaxError as error:
            raise InputError(f"{path}, line {error.lineno}: not N-Triples. {error.msg}") from error
    table = clean(pa.concat_tables(tables), lambda row: f"{path}, link {row + 1}")
    return Rows(path, table, Counter(literals=literals), {"head": "subject", "relation": "predicate", "tail": "object"})


def _name(term: object) -> str | None:
    return term.value if isinstance(term, NamedNode) else str(term) if isinstance(term, BlankNode) else None
