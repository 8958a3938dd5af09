"""LABOR's probabilities, against their definition."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autosub.sampling.labor import CONVERGED, importance_probabilities, labor_factors, labor_probabilities
from tests.sampling.layers.definitions import by_source, csr, labor, solve

UNITS = 16
ROWS = st.lists(st.lists(st.integers(0, UNITS - 1), unique=True), max_size=8)
FANOUT = st.integers(1, 5)
ROUNDS = st.sampled_from([0, 1, 2, 3, CONVERGED])
quick = settings(max_examples=50, deadline=None, derandomize=True, database=None)


def computed(rows, fanout, rounds):
    edges = [(t, s) for s, row in enumerate(rows) for t in row]
    return dict(zip(edges, labor_probabilities(*csr(rows), UNITS, fanout, rounds).tolist(), strict=True))


@quick
@given(ROWS, FANOUT, ROUNDS)
def test_probabilities_are_those_of_the_definition(rows, fanout, rounds):
    assert computed(rows, fanout, rounds) == pytest.approx(labor(rows, fanout, rounds), 1e-3)


@quick
@given(ROWS, FANOUT, ROUNDS)
def test_a_row_has_the_variance_of_ns_and_at_least_its_edges(rows, fanout, rounds):
    probability = computed(rows, fanout, rounds)
    for s, row in enumerate(rows):
        p = np.array([probability[t, s] for t in row])
        if len(row) <= fanout:
            assert (p == 1).all()
        else:
            assert p.max() <= 1
            assert (1 / p).sum() == pytest.approx(len(row) ** 2 / fanout, 1e-5)
            assert p.sum() > fanout if np.ptp(p) > 0.01 else p.sum() == pytest.approx(fanout, 1e-2)


@quick
@given(ROWS, FANOUT)
def test_expected_units_never_rise_and_end_where_each_has_a_row_of_scale_one(rows, fanout):
    expected = [sum(by_source(computed(rows, fanout, i)).values()) for i in (0, 1, 2, 3, 4, CONVERGED)]
    assert all(after <= before + 1e-5 for before, after in pairwise(expected))
    scale, _ = labor_factors(*csr(rows), UNITS, fanout, CONVERGED)
    largest = by_source({(t, s): scale[s] for s, row in enumerate(rows) for t in row})
    assert largest == pytest.approx(dict.fromkeys(largest, 1), 1e-2)


@pytest.mark.parametrize("rows", [[[0, 1, 2, 3]], [[0, 1, 2], [3, 4, 5, 6, 7]], [[0, 1, 2], [1, 2, 3], [2, 4, 5]]])
@pytest.mark.parametrize("rounds", [1, CONVERGED])
def test_rounds_change_nothing_for_one_row_disjoint_rows_or_equal_degrees(rows, rounds):
    assert computed(rows, 2, rounds) == pytest.approx(computed(rows, 2, 0), 1e-5)


@pytest.mark.parametrize(
    ("rounds", "shared", "own", "units"),
    [
        (0, 1 / 4, 1 / 4, 3 / 2),
        (1, 3 / 8, 3 / 16, 11 / 8),
        (2, 11 / 24, 11 / 64, 43 / 32),
        (CONVERGED, 1 / 2, 1 / 6, 4 / 3),
    ],
)
def test_a_case_worked_in_fractions(rounds, shared, own, units):
    probability = computed([[0, 1], [0, 1, 2, 3]], 1, rounds)
    assert list(probability.values()) == pytest.approx([1 / 2, 1 / 2, shared, shared, own, own], 2e-4)
    assert sum(by_source(probability).values()) == pytest.approx(units, 2e-4)


@quick
@given(st.lists(st.lists(st.integers(-30, 5), max_size=20), max_size=5), FANOUT, st.sampled_from([1, 1e-6, 1e6]))
def test_given_importances_of_any_scale_are_solved_exactly(exponents, fanout, factor):
    rows = [3.0 ** np.array(row, float) for row in exponents]
    expected = [p for row in rows for p in np.minimum(1, solve(row, fanout) * row)]
    importance = np.array([factor * value for row in rows for value in row], np.float32)
    row_ptr = np.cumsum([0, *map(len, rows)])
    row, degree = np.repeat(np.arange(len(row_ptr) - 1), np.diff(row_ptr)), np.diff(row_ptr)
    found = importance_probabilities(row, importance, np.ones_like(row), degree, fanout)
    assert found.tolist() == pytest.approx(expected, 1e-5)
