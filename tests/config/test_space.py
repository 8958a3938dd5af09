import contextlib
import itertools
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from autosub.config.link import LinkConfig, LinkPredictor, LinkSampler
from autosub.config.reading import parse_space, read_config, read_space
from autosub.config.space import Range
from autosub.config.yaml_file import format_yaml, parse_yaml
from autosub.errors import InputError

NAMES = st.text(min_size=1, max_size=8) | st.sampled_from(["007", "no", "null", "a: b", "value", "#", "1e3"])
RATIOS = st.floats(1e-9, 1)


def searchable(values, ranged=False):
    ranges = st.tuples(values, values).map(lambda pair: {"low": min(pair), "high": max(pair)})
    return values | st.lists(values, min_size=1, max_size=3) | (ranges if ranged else st.nothing())


def section(**keys):
    return st.fixed_dictionaries({}, optional=keys)


BY_RELATION = st.dictionaries(NAMES, section(tail=section(r_V=RATIOS)), max_size=2).map(lambda value: {"value": value})
SPACES = section(
    seed=st.integers(0, 2**32 - 1),
    target_relations=st.lists(NAMES, min_size=1, max_size=2),
    sampler=section(
        r_V=searchable(RATIOS, ranged=True),
        fanout=searchable(st.sampled_from([1, 5, "all"])),
        thinning=searchable(st.sampled_from(["labor0", "ns"])),
        per_relation=searchable(BY_RELATION),
    ),
    predictor=section(layers=searchable(st.integers(1, 64), ranged=True), norm=searchable(st.booleans())),
    training=section(lr=searchable(RATIOS, ranged=True)),
)


@settings(max_examples=40)
@given(SPACES)
def test_a_space_survives_being_stored(document):
    space = read_space(document)
    assert parse_space(json.loads(json.dumps(space.document())), space.origin) == space


@settings(max_examples=40)
@given(SPACES)
def test_any_point_of_a_space_survives_being_exported(document):
    space = read_space(document)
    middle = {key: dimension.middle for key, dimension in space.dimensions.items()}
    written = space.config(middle).document()
    assert read_config(parse_yaml(format_yaml(written), "text")).document() == written


def test_points_leave_out_settings_that_have_no_effect():
    choices = {"fanout": [5, 10, "all"], "thinning": ["labor0", "ns"], "prior": [0.0, 1.0]}
    space = read_space({"sampler": choices})
    samplers = [space.config(point).sampler for point in space.points()]
    found = [(each.fanout, each.fanout != "all" and each.thinning, each.prior) for each in samplers]
    expected = {(k, k != "all" and thinning, prior) for k, thinning, prior in itertools.product(*choices.values())}
    assert len(found) == len(expected) and set(found) == expected


@given(st.integers(1, 1000), st.integers(1, 1000), st.booleans(), st.integers() | st.just("all"))
def test_a_range_holds_its_middle_and_the_nearest_to_anything(low, span, log, value):
    bounds = Range(low, low + span, log)
    assert bounds.holds(bounds.middle) and bounds.holds(bounds.nearest(value))
    assert (bounds.nearest(value) == value) == bounds.holds(value)


KEYS = st.sampled_from([*LinkConfig.model_fields, *LinkSampler.model_fields, *LinkPredictor.model_fields])
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(KEYS | st.sampled_from(["low", "high", "value"]), inner)
    ),
    max_leaves=5,
)


@settings(max_examples=200)
@given(st.sampled_from(["", "sampler.", "predictor."]), KEYS, ANYTHING)
def test_any_value_is_read_or_refused_in_words(prefix, key, value):
    with contextlib.suppress(InputError):
        space = read_space({}, {prefix + key: value})
        assert parse_space(space.document(), space.origin) == space
