import pytest

from autosub.errors import InputError
from autosub.tasks.link.questions import read_questions
from autosub.tasks.names import Names
from tests.data.tables import NAMED_FORMS, UNNAMED_FORMS, advised, reader
from tests.data.triples import HEADER, as_text, load, named, random_triples, write_folder

ROWS = random_triples(160, 14, 3)
TRUE = set(ROWS[::2])


def marked(true, false):
    return [(*row, true if row in TRUE else false) for row in ROWS]


@pytest.mark.parametrize("form", NAMED_FORMS)
@pytest.mark.parametrize(
    ("name", "true", "false"),
    [
        ("label", 1, -1),
        ("Label", "positive", "negative"),
        ("truth", True, False),
        ("is_true", "Yes", "no"),
        ("Valid?", "TRUE", "FALSE"),
        ("y", 1.0, 0.0),
        ("ground truth", "+1", "−1"),
        ("target", 1, 0),
        ("correct", "1.000e+00", "-1.000e+00"),
        ("negated", False, True),
        ("Negated", None, "True"),
        ("isFalse", 0, 1),
        ("negative", "n", "y"),
    ],
)
def test_false_rows_are_dropped_and_counted(tmp_path, form, name, true, false):
    dataset = reader(form, tmp_path, [*HEADER, name], marked(true, false))()
    assert named(dataset) == TRUE
    assert dataset.report.false_rows == 80
    assert name in dataset.report.columns.values()


@pytest.mark.parametrize("form", NAMED_FORMS)
def test_a_flag_of_unclear_meaning_is_refused_with_all_three_readings(tmp_path, form):
    read = reader(form, tmp_path, [*HEADER, "checked"], marked(1, 0))
    readings = [named(read(columns=columns)) for columns in advised(read, "'checked' holds")]
    assert readings == [TRUE, set(ROWS) - TRUE, set(ROWS)]


@pytest.mark.parametrize("form", ["csv", "parquet", "frame"])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("label", ["1", "0", "maybe"]),
        ("label", ["1", "0", ""]),
        ("label", [1, 0, -1]),
        ("label", ["wahr", "falsch"]),
        ("y", [0.25, 0.5, 0.9]),
        ("negated", ["no", "partly"]),
    ],
)
def test_mixed_values_are_refused_until_the_column_is_set_aside(tmp_path, form, name, values):
    read = reader(form, tmp_path, [*HEADER, name], [(*row, values[n % len(values)]) for n, row in enumerate(ROWS)])
    assert named(read(columns=advised(read, f"column '{name}'")[-1])) == set(ROWS)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("label", lambda n, row: row[1].upper()),
        ("label", lambda n, row: f"edge {n}"),
        ("label", lambda n, row: ""),
        ("weight", lambda n, row: 1),
        ("count", lambda n, row: n % 2 + (n % 40 == 0) * 2),
        ("key", lambda n, row: n % 2),
    ],
)
def test_ordinary_columns_are_ignored(tmp_path, name, value):
    dataset = reader("csv", tmp_path, [*HEADER, name], [(*row, value(n, row)) for n, row in enumerate(ROWS)])()
    assert named(dataset) == set(ROWS)


def test_false_rows_far_down_a_sorted_file_are_found(tmp_path):
    rows = sorted(marked(1, 0), key=lambda row: -row[3])
    assert named(reader("csv", tmp_path, [*HEADER, "label"], rows)()) == TRUE
    advised(reader("csv", tmp_path, [*HEADER, "ok"], rows), "may mark false rows")


def test_truth_may_name_a_negated_column(tmp_path):
    assert named(reader("csv", tmp_path, [*HEADER, "negated"], marked(0, 1))(columns={"truth": "negated"})) == TRUE


@pytest.mark.parametrize("form", UNNAMED_FORMS)
def test_unnamed_truth_column(tmp_path, form):
    read = reader(form, tmp_path, None, marked(1, -1))
    columns = advised(read, "cannot tell which")[0]
    if form in ("frame", "parquet"):  # their labels are names, of which none says what the flags mean
        columns = advised(read, "may mark false rows", **columns)[0]
    assert named(read(columns=columns)) == TRUE
    assert named(read(columns={"truth": 4})) == TRUE
    assert named(read(columns={"head": "1", "relation": "2", "tail": "3", "truth": "4"})) == TRUE
    forgotten = advised(read, "may mark false rows", head=1, relation=2, tail=3)
    assert named(read(columns=forgotten[0])) == TRUE


def test_only_the_held_out_files_have_labels(tmp_path):
    labelled = marked(1, -1)
    write_folder(tmp_path, ROWS[40:], labelled[:20], labelled[20:40])
    dataset = load(tmp_path, columns=advised(lambda **settings: load(tmp_path, **settings), "valid.txt")[0])
    assert named(dataset, "train") == set(ROWS[40:])
    assert named(dataset, "valid", "test") == TRUE & set(ROWS[:40])
    assert dataset.report.columns == {"head": 1, "relation": 2, "tail": 3, "truth": 4}


def test_a_file_of_false_rows_says_so(tmp_path):
    with pytest.raises(InputError, match="every row is marked false"):
        load(tmp_path / "graph.csv", as_text([(*HEADER, "label"), *marked(0, 0)]))


def test_a_file_of_queries_keeps_every_row(tmp_path):
    (tmp_path / "queries.csv").write_text(as_text([(*HEADER, "label"), *marked(1, 0)]))
    entities, relations = Names([f"e{n}" for n in range(14)], "entity"), Names(["r0", "r1", "r2"], "relation")
    questions = read_questions(tmp_path / "queries.csv", entities, relations)
    assert questions == [(int(h[1:]), 2 * int(r[1:]), int(t[1:])) for h, r, t in ROWS]
