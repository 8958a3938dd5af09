"""RDF: N-Triples, N-Quads, Turtle and TriG."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import BlankNode, Literal, NamedNode, Quad, RdfFormat, parse

from autosub.data import limits
from autosub.data.drafting.described import ENTITY_FIELDS, RELATION_FIELDS, Described, with_fields
from autosub.data.readers.column_names import ROLES
from autosub.data.readers.layouts import stem_and_extension
from autosub.data.readers.lines import open_bytes, scan
from autosub.data.readers.rows import Rows, clean
from autosub.errors import InputError

_BOM = b"\xef\xbb\xbf"
_FORMATS = {".nt": RdfFormat.N_TRIPLES, ".nq": RdfFormat.N_QUADS, ".ttl": RdfFormat.TURTLE, ".trig": RdfFormat.TRIG}
_RANDOM_LABEL = re.compile("[0-9a-f]{24,32}")
"""What the parser calls a blank node that has no label in the file."""

_RDFS, _SKOS = "http://www.w3.org/2000/01/rdf-schema#", "http://www.w3.org/2004/02/skos/core#"
_OWL, _TYPE = "http://www.w3.org/2002/07/owl#", "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_SCHEMA = ("http://schema.org/", "https://schema.org/")
_DUBLIN_CORE = ("http://purl.org/dc/terms/", "http://purl.org/dc/elements/1.1/")
_PREDICATES = {
    "label": [
        f"{_RDFS}label",
        f"{_SKOS}prefLabel",
        *(f"{prefix}name" for prefix in (*_SCHEMA, "http://xmlns.com/foaf/0.1/")),
        *(f"{prefix}title" for prefix in _DUBLIN_CORE),
    ],
    "description": [
        f"{_SKOS}definition",
        "http://purl.obolibrary.org/obo/IAO_0000115",  # the OBO ontologies' "definition"
        f"{_RDFS}comment",
        *(f"{prefix}description" for prefix in _SCHEMA + _DUBLIN_CORE),
    ],
}
"""By field, the predicates that fill it, best first."""
_FIELDS = {iri: (field, rank) for field, iris in _PREDICATES.items() for rank, iri in enumerate(iris)}
_UNIVERSAL_CLASSES = (f"{_OWL}Thing", f"{_OWL}NamedIndividual", f"{_RDFS}Resource")

_Texts = dict[str, tuple[bool, int, str]]
"""By subject, its best text so far: whether that is in another language than English, its predicate's rank, itself."""


def read_rdf(path: Path) -> Rows:
    """The statements between entities, each named by its IRI or as `_:label`, whatever graph they are in.

    Literals are counted, and those that are labels or descriptions are kept as such.
    """
    scan(path)
    statements, name = _statements(path), _Namer(path).name
    tables, literals = [pa.table(dict.fromkeys(ROLES, pa.array([], pa.string())))], 0
    texts: dict[str, _Texts] = {field: {} for field in _PREDICATES}
    count = 0
    while batch := list(islice(statements, 2**16)):
        count += len(batch)
        limits.refuse_over(limits.ROWS, count, "statements", path)
        links = []
        for statement in batch:
            head, relation, value = name(statement.subject), statement.predicate.value, statement.object
            if (tail := name(value)) is not None:
                links.append((head, relation, tail))
            elif head and relation in _FIELDS and isinstance(value, Literal) and value.value.strip():
                field, rank = _FIELDS[relation]
                text = (value.language or "en").partition("-")[0] != "en", rank, value.value
                texts[field][head] = min(text, texts[field].get(head, text))
        literals += len(batch) - len(links)
        if links:
            tables.append(pa.table(list(zip(*links, strict=True)), names=ROLES))
    table = clean(pa.concat_tables(tables), lambda row: f"{path}, link {row + 1}")
    columns: dict[str, str | int] = {"head": "subject", "relation": "predicate", "tail": "object"}
    return Rows(path, table, Counter(literals=literals), columns, described=_described(table, texts))


def _statements(path: Path) -> Iterator[Quad]:
    syntax = _FORMATS[stem_and_extension(path)[1]]
    with open_bytes(path) as file:
        file.seek(len(_BOM) if file.read(len(_BOM)) == _BOM else 0)
        try:
            yield from parse(file, syntax, lenient=True)
        except SyntaxError as error:
            raise InputError(f"{path}, line {error.lineno}: not {syntax.name}. {error.msg}") from error


class _Namer:
    """Names the terms of one file. Blank nodes without a label are numbered, so that every reading agrees."""

    def __init__(self, path: Path) -> None:
        self._stem, extension = stem_and_extension(path)
        self._has_unlabelled = extension in (".ttl", ".trig")
        self._numbers: dict[str, int] = {}

    def name(self, term: object) -> str | None:
        """None for a term that is no entity."""
        if isinstance(term, NamedNode):
            return term.value
        if not isinstance(term, BlankNode):
            return None
        if self._has_unlabelled and _RANDOM_LABEL.fullmatch(term.value):
            return f"_:{self._stem}#{self._numbers.setdefault(term.value, len(self._numbers) + 1)}"
        return str(term)


def _described(links: pa.Table, texts: dict[str, _Texts]) -> Described:
    parts = [Described(_types(links, texts["label"]))]
    for field, best in texts.items():
        columns = {"id": pa.array(list(best)), field: pa.array([text for *_, text in best.values()])}
        parts.append(Described(with_fields(ENTITY_FIELDS, columns), with_fields(RELATION_FIELDS, columns)))
    return Described.merge(parts).sorted_by_use(links)


def _types(links: pa.Table, labels: _Texts) -> pa.Table:
    """Each subject's classes, the largest first, so that entities of one kind get the same type.

    A class goes by its label, or else by the end of its IRI.
    """
    typed = links.filter((pc.field("relation") == _TYPE) & ~pc.field("tail").isin(_UNIVERSAL_CLASSES))
    sizes = typed.group_by("tail").aggregate([("head", "count_distinct")])
    iris = sizes.sort_by([("head_count_distinct", "descending"), ("tail", "ascending")])["tail"].to_pylist()
    iris = [iri for iri in iris if not iri.startswith("_:")]
    names = [labels[iri][-1] if iri in labels else re.split("[/#]", iri.rstrip("/#"))[-1] for iri in iris]
    rank = pc.index_in(typed["tail"], pa.array(iris, pa.string()))
    table = with_fields(ENTITY_FIELDS, {"id": typed["head"], "type": pa.array(names, pa.string()).take(rank)})
    return table.take(pc.sort_indices(rank))
