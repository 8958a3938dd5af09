"""GraphML, as NetworkX, Gephi, Cytoscape, yEd, TinkerPop and Neo4j write it.

It is streamed through Python's XML parser. NetworkX's reader would lose which end of an undirected edge comes first,
and refuses Neo4j's files for their undeclared keys.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, iterparse

import pyarrow as pa

from autosub.config.source import Columns
from autosub.data.readers.column_names import fold
from autosub.data.readers.describing import NODE_ATTRIBUTES, described_nodes
from autosub.data.readers.lines import open_bytes, scan
from autosub.data.readers.options import Options
from autosub.data.readers.records import Record, read_records
from autosub.data.readers.rows import Rows
from autosub.errors import InputError

_ENDS = {"edge source": "source", "edge target": "target"}
"""By column, its XML attribute. The columns have longer names, since an edge's data may be called `source` too."""
_EDGE_LABELS = ("labelE", "labels")


def read_graphml(path: Path, columns: Columns, options: Options) -> Rows:
    """Each edge once, from its source to its target. Its attributes are the other columns."""
    scan(path)
    nodes: dict[str, Record] = {}
    head, tail = reversed(_ENDS) if columns.head == "edge target" else _ENDS
    columns = columns.model_copy(update={"head": head, "tail": tail})
    rows = read_records(path, "edge", enumerate(_edges(path, nodes), 1), columns, options)
    attributes = {name: pa.array([node.get(name) for node in nodes.values()], pa.string()) for name in NODE_ATTRIBUTES}
    return replace(rows, described=described_nodes(pa.array(list(nodes), pa.string()), attributes))


def _edges(path: Path, nodes: dict[str, Record]) -> Iterator[Record]:
    """The attributes of each edge. Those that describe a node are put into `nodes` on the way."""
    names: dict[str, str] = {}
    defaults: dict[str, Record] = {"node": {}, "edge": {}}
    for tag, element in _elements(path):
        if tag == "key":
            key = element.get("id", "")
            names[key] = element.get("attr.name", key)
            for kind, values in defaults.items():
                if element.get("for", "all") in (kind, "all") and (default := element.findtext("{*}default")):
                    values[names[key]] = default
        elif tag == "node":
            attributes = defaults["node"] | _attributes(element, names)
            folded = {fold(name): value for name, value in attributes.items()}
            nodes[element.get("id", "")] = {name: folded[name] for name in NODE_ATTRIBUTES & folded.keys()}
        elif tag == "edge":
            attributes = defaults["edge"] | _attributes(element, names)
            ends = {column: element.get(attribute, "") for column, attribute in _ENDS.items()}
            if "id" in element.attrib:  # where NetworkX writes a multigraph's key
                attributes.setdefault("key", element.attrib["id"])
            yield ends | {"label" if name in _EDGE_LABELS else name: value for name, value in attributes.items()}
        elif tag == "hyperedge":
            raise InputError(f"{path}: has a hyperedge, but a triple links exactly two entities.")


def _elements(path: Path) -> Iterator[tuple[str, Element]]:
    """Each whole element with its bare tag. Nodes and edges are then forgotten, so a large file fits in memory."""
    opened: list[Element] = []
    with open_bytes(path) as file:
        try:
            for event, element in iterparse(file, ("start", "end")):
                if event == "start":
                    opened.append(element)
                    continue
                opened.pop()
                tag = element.tag.rpartition("}")[2]
                yield tag, element
                if opened and tag in ("node", "edge"):
                    opened[-1].remove(element)
        except (ParseError, LookupError, ValueError) as error:  # the last two are for an encoding
            raise InputError(f"{path}: not GraphML: {error}.") from None


def _attributes(element: Element, names: dict[str, str]) -> Record:
    """By name, the data of a node or an edge. Neo4j also writes XML attributes, and yEd draws its labels."""
    found: Record = {name: element.attrib[name] for name in ("label", "labels") if name in element.attrib}
    for data in element.iterfind("{*}data"):
        key = data.get("key", "")
        if not len(data):
            found[names.get(key, key)] = data.text or ""
        elif drawn := data.findtext(".//{*}NodeLabel") or data.findtext(".//{*}EdgeLabel"):
            found.setdefault("label", " ".join(drawn.split()))
    return found
