import csv
import gzip
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autosub.data import limits
from autosub.data.spelling import canonical
from autosub.data.splitting.split_files import write_splits
from autosub.errors import InputError
from tests.data.triples import HEADER, as_text, load, named, random_triples

PLAIN = random_triples(60, ["007", "7", "NA", "null", "1.50", "Zoë", "東京", "#1", "true", "a"])
AWKWARD = random_triples(60, ["New York", "Smith, John", 'the "Boss"', "a;b", "a\tb", "007", "NA", "Zoë"])


def spaced(rows):
    return "".join(" , ".join('"' + c.replace('"', '""') + '"' for c in row) + " \n" for row in rows)


FORMS = {
    **{f"separated by {d!r}": lambda rows, d=d: as_text(rows, d) for d in "\t,;| "},
    **{f"header and {d!r}": lambda rows, d=d: as_text([HEADER, *rows], d) for d in "\t,;| "},
    "BOM and CRLF": lambda rows: "\ufeff" + as_text(rows, lineterminator="\r\n"),
    "CR": lambda rows: as_text([HEADER, *rows], lineterminator="\r"),
    "no last newline": lambda rows: as_text(rows)[:-1],
    "blank rows": lambda rows: "\n,,\n" + as_text(rows[:5]) + ",,\n \n\n" + as_text(rows[5:]),
    "blank lines first": lambda rows: "\n\n\n" + as_text(rows),
    "title": lambda rows: "sep=;\n\nMy graph, March 3, 2024\n\n" + as_text([HEADER, *rows], ";"),
    "all quoted": lambda rows: as_text([HEADER, *rows], "\t", quoting=csv.QUOTE_ALL),
    "spaces round quotes": spaced,
    "stray spaces": lambda rows: as_text([[f" {c}\xa0" for c in row] for row in [HEADER, *rows]]),
    "non-breaking spaces": lambda rows: as_text(rows).replace(" ", "\xa0"),
    "margins": lambda rows: as_text([("", *row, "") for row in rows]),
    "reordered": lambda rows: as_text([(t, h, r) for h, r, t in [("Subject", "PREDICATE", "object"), *rows]]),
    "source, type, target": lambda rows: as_text([("Source", "Type", "Target"), *rows]),
    "extra columns": lambda rows: as_text([("", *HEADER, "source"), *((1, *row, "x\ny") for row in rows)]),
    "last cell left off": lambda rows: as_text([(*HEADER, "note"), *rows]),
    "joined exports": lambda rows: "".join("\ufeff" + as_text([HEADER, *p]) for p in (rows[9:], rows[:20])),
    "some decomposed": lambda rows: unicodedata.normalize("NFD", as_text(rows[:30])) + as_text(rows[30:]),
}


@pytest.mark.parametrize("rows", [PLAIN, AWKWARD], ids=["plain", "awkward"])
@pytest.mark.parametrize("form", FORMS)
def test_untidy_file_gives_the_clean_graph(tmp_path, form, rows):
    dataset = load(tmp_path / "graph.csv", FORMS[form](rows))
    assert named(dataset) == set(rows)
    assert dataset.fingerprint == load(tmp_path / "clean.csv", as_text([HEADER, *sorted(rows)])).fingerprint


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\n"), max_size=6), max_size=6),
    st.sampled_from("\t,;"),
)
def test_any_names_survive_the_csv_module_and_write_splits(tmp_path_factory, names, delimiter):
    folder = tmp_path_factory.mktemp("names")
    rows = random_triples(50, sorted({*filter(None, map(canonical, names)), *"abcde"}))
    dataset = load(folder / "graph.csv", as_text([HEADER, *rows], delimiter))
    assert named(dataset) == set(rows)
    write_splits(dataset, folder / "splits")
    assert load(folder / "splits").fingerprint == dataset.fingerprint


def test_gzip(tmp_path):
    packed = gzip.compress(as_text(PLAIN).encode())
    assert named(load(tmp_path / "graph.csv.gz", packed)) == set(PLAIN)
    with pytest.raises(InputError, match=r"cut\.csv\.gz: cannot be read"):
        load(tmp_path / "cut.csv.gz", packed[:-20])


def test_quotes_in_unquoted_tsv_are_part_of_the_name(tmp_path):
    rows = [*PLAIN, ('"Weird_Al"_Yankovic', "r0", '12"'), ('"open', "r0", "a")]
    assert named(load(tmp_path / "graph.tsv", "".join("\t".join(row) + "\n" for row in rows))) == set(rows)


def test_columns_setting(tmp_path):
    text = as_text([("To", "kind", "From", "tail"), *((t, r, h, "x") for h, r, t in PLAIN)])
    columns = {"head": "from", "relation": "kind", "tail": "To"}
    assert named(load(tmp_path / "graph.csv", text, columns=columns)) == set(PLAIN)
    with pytest.raises(InputError, match=r"line 1: columns\.relation is 'kinds'.*Did you mean 'kind'"):
        load(tmp_path / "graph.csv", columns=columns | {"relation": "kinds"})


@pytest.mark.parametrize(
    ("names", "columns"), [(("Head Type", "tail_type"), {}), (("x", "y"), {"head_type": "x", "tail_type": "y"})]
)
def test_types_are_part_of_identity(tmp_path, names, columns):
    text = as_text([(*HEADER, *names), *((*row, "biolink:Gene", "disease") for row in PLAIN)])
    dataset = load(tmp_path / "graph.csv", text, columns=columns)
    assert named(dataset) == {(f"biolink:Gene:{h}", r, f"disease:{t}") for h, r, t in PLAIN}
    assert dataset.entity_types == [name.rpartition(":")[0] for name in dataset.entities]
    write_splits(dataset, tmp_path / "splits")
    assert load(tmp_path / "splits").fingerprint == dataset.fingerprint


BODY = as_text(PLAIN)
REFUSED = {
    "line 61: expected 3 fields, found 2": BODY + "a,r0\n",
    "line 61: expected 3 fields, found 4. Put quotes": BODY + "Washington, DC,r0,a\n",
    "line 3: expected 4 fields, found 5": "head,relation,tail,note\na,r,b,\nWashington, DC,r,a,\n",
    "line 63: the relation is empty": BODY + "\n\na, ,b\n",
    "line 61: a quote is misplaced or never closed": BODY + '"a,r0,b\n' + BODY,
    "line 2: a quote is misplaced": '"a"\t"r"\t"b"\n"a"\t"r"\t"c\n',
    "line 61: the head runs over lines": BODY + '"a,r0,b\nc",r0,d\n',
    "line 61: the tail is over the limit of 4,096": BODY + "a,r0," + "x" * 4097,
    "line 1: more than 100,000 characters": "x" * 200_000,
    "line 61: the byte 0xe9 is not UTF-8": BODY.encode() + "é,r0,a\n".encode("cp1252"),
    "line 1: the byte 0xff is not UTF-8": BODY.encode("utf-16"),
    "line 1: 'from', 'link', 'to' looks like a header": "from,link,to\n" + BODY,
    "line 1: cannot tell which of '0', 'a'": "0,a,r,b\n1,b,r,c\n",
    "line 1: the relation could be 'relation' or 'type'": "source,relation,target,type\na,r,b,c\n",
    "line 1: two columns are named 'tail'": "head,relation,tail,Tail\na,r,b,c\n",
    "line 1: both ',' and ';' may separate": "a,b,c;r;d\n",
    "line 3: this is a header, but the lines above": "a,r,b\nb,r,c\nsubject,type,object\n",
    "line 1: expected a known header, or a head": "Paris\nLima\n",
    "holds no triples": "head,relation,tail\n",
    "too few can be held out": "a,r,b\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusal_names_file_line_and_cause(tmp_path, message):
    with pytest.raises(InputError) as refusal:
        load(tmp_path / "graph.csv", REFUSED[message])
    assert str(refusal.value).startswith(str(tmp_path / "graph.csv"))
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("limit", "value", "what"),
    [
        ("FILE_BYTES", 9, "bytes"),
        ("FILE_BYTES", 5000, "bytes unpacked"),
        ("ROWS", 99, "lines"),
        ("ENTITIES", 9, "entities"),
        ("RELATIONS", 3, "relations"),
    ],
)
def test_limits(tmp_path, monkeypatch, limit, value, what):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=f"more than {value:,} {what}"):
        load(tmp_path / "large.csv.gz", gzip.compress(BODY.encode() * 50))
