import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autosub.config import yaml_file
from autosub.config.reading import MAX_CHOICES, parse_assignments, read_config, read_space
from autosub.errors import InputError

MESSAGES = {
    "budgte: 3m": "unknown key budgte. Did you mean 'budget'?",
    "sampler: {r_v: 0.1}": "unknown key sampler.r_v. Did you mean 'r_V'?",
    "dim: 3": "Did you mean predictor.dim?",
    "sampler: {dim: 3}": "unknown key sampler.dim. Did you mean predictor.dim?",
    "search: {budget: 3m}": "budget belongs at the top level",
    "sampler.r_V: 0.1": "write `sampler:` and indent",
    "limits: {xyz: 1}": "The keys here are latency_ms, memory_mb",
    "sampler: {per_relation: {value: {a: {tail: {rV: 1}}}}}": "unknown key sampler.per_relation.a.tail.rV",
    "sampler: {per_relation: {a: {tail: {r_V: 1}}}}": "write it under `value:`",
    "predictor: {message: [drum, NBFNet]}": "Did you mean 'nbfnet'?",
    "predictor: {dim: wide}": "predictor.dim is 'wide': should be a valid integer",
    "predictor: {dim: }": "predictor.dim is empty",
    "predictor: {dim: []}": "predictor.dim lists 0 choices",
    "predictor: {layers: {low: 8, high: 3}}": "predictor.layers is an empty range",
    "predictor: {layers: {min: 3, max: 8}}": "unknown key predictor.layers.min",
    "predictor: {layers: {low: 3}}": "predictor.layers.high is missing",
    "predictor: 3": "predictor must hold keys and values",
    "sampler: {prior: {low: 0, high: 1, log: true}}": "low must be above 0",
    "sampler: {fanout: {low: 1, high: all}}": "For a choice write [1, all]",
    "sampler: {r_V: {low: 0.1, high: 2}}": "sampler.r_V is '2': should be less than or equal to 1",
    "sampler: {r_V: nan}": "finite",
    "sampler:\n  r_V: 0,05": "no comma",
    "search: {entities: [5]}": "too few items",
    "search: {entities: [9, 5]}": "the first number must be below the second",
    "seed: [1, 2]": "can be searched",
    "budget: 90": "such as 90s",
    "task: Link": "Did you mean 'link'?",
    "name: ../kg": "no slash",
    "data:": "data is empty",
    "target_relations: treats": "such as [a, b]",
    "format: 99\nsampler: {newer: 1}": "a later autosub",
    "": "should hold keys and values",
    "seed: 1\nseed: 2": 'line 2: not valid YAML: while constructing a mapping, found duplicate key "seed"',
    "seed: 1\n---\nseed: 2": "one config in a file",
    "sampler:\n\tr_V: 0.1": "not tabs",
    "sampler:\n\xa0\xa0r_V: 0.1": "line 2: has a non-breaking space",
    "seed:\xa01\nbudget: 3m": "line 1: has a non-breaking space",
    "seed:1\nbudget: 3m": "a space follows the colon",
    "```yaml\nseed: 1\n```": "Remove the ``` lines",
    "%YAML 1.3\n---\nseed: 1": "not valid YAML",
    'name: "\\UFFFFFFFF"': "not valid YAML",
    'name: "\\U00110000"': "Use single quotes",
    'data: "C:\\Users\\me\\graph.csv"': "Use single quotes",
    'data: "D:\\graph.csv"': "Use single quotes",
    "? [[a]]\n: 1": "not valid YAML",
    "name: café".encode("cp1252"): "Save it as UTF-8",
    "seed: !!python/object/apply:os.getpid []": "seed is []",
}


@pytest.mark.parametrize(("content", "message"), MESSAGES.items())
def test_a_refusal_names_the_file_and_the_cause(read, tmp_path, content, message):
    with pytest.raises(InputError) as refusal:
        read(content)
    assert str(refusal.value).startswith(str(tmp_path / "mine.yaml"))
    assert message in str(refusal.value) and "\n" not in str(refusal.value)


YAML_PIECES = [*"[]{}\"'\n :,-?|>#\\a1", ": ", "? ", "&a ", "*a", "!", "!!", "%YAML 1.", "---\n", "\\U00110000", "<<: "]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(YAML_PIECES), max_size=12).map("".join))
def test_any_text_is_parsed_or_refused_in_one_line(text):
    try:
        document = yaml_file.parse_yaml(text, "mine.yaml")
    except InputError as refusal:
        assert str(refusal).startswith("mine.yaml") and "\n" not in str(refusal)
    else:
        assert isinstance(document, dict | list | str | None)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("predictor.dim", "write KEY=VALUE"),
        ("predictor.dim=wide", "the options: predictor.dim is 'wide'"),
        ("predictor.dim=[16", "--set predictor.dim, line 1: not valid YAML"),
        ("data=", "the options: data is empty"),
        pytest.param("a." * 2000 + "b=1", "levels of nesting", id="deep"),
    ],
)
def test_a_bad_option_is_not_blamed_on_the_file(assignment, message):
    with pytest.raises(InputError, match=message):
        read_space("kg", parse_assignments([assignment]))


def test_a_config_must_have_nothing_open():
    with pytest.raises(InputError, match=r"predictor\.dim must be fixed"):
        read_config({"predictor": {"dim": [16, 32]}})


def test_a_missing_file_lists_the_shipped_spaces_and_a_folder_is_no_file(tmp_path):
    with pytest.raises(InputError, match=r"no such file\. The shipped spaces are .*kg"):
        read_space(tmp_path / "kg.yaml")
    with pytest.raises(InputError, match="directory"):
        read_space(tmp_path)


def test_the_most_choices():
    assert read_space({"predictor": {"dim": [*range(1, MAX_CHOICES + 1)]}}).dimensions["predictor.dim"].count == 1000
    with pytest.raises(InputError, match="1,001 choices"):
        read_space({"predictor": {"dim": [*range(1, MAX_CHOICES + 2)]}})


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    "content",
    ["#" * (yaml_file.MAX_BYTES + 1), "a: " + "[" * 100_000, ALIASES, "a: &a [*a]"],
    ids=["size", "depth", "aliases", "cycle"],
)
def test_a_file_past_a_limit_is_refused(read, content):
    with pytest.raises(InputError, match="limit"):
        read(content)
