"""The counter hash, and the subsets drawn from it."""

from itertools import combinations
from math import comb

import numba
import numpy as np
import pytest
from scipy.stats import chisquare, kstest

from autosub.sampling.hashing import derive_key, mix
from autosub.sampling.layers.rows import draws
from autosub.sampling.neighbours import choose
from tests.sampling.layers.definitions import assert_mean


@numba.njit
def subsets(degree, fanout, keys):
    out = np.empty((keys, fanout), np.int64)
    for key in range(keys):
        choose(mix(1, key), degree, fanout, out[key])
    return out


def test_the_values_that_saved_models_depend_on():
    assert derive_key(1, np.int32(2)) == 6288156900839449082
    assert draws(1, np.array([2], np.uint32))[0] == 0.9435641765594482
    assert subsets(100, 4, 1).tolist() == [[76, 38, 75, 27]]
    assert subsets(24, 21, 1).sum() == 241


def test_derived_keys_differ_with_order_and_length():
    keys = {derive_key(*parts) for parts in [(), (0,), (0, 0), (1, 2), (2, 1), (12,), (-1,), (2**70,)]}
    assert len(keys) == 8
    assert all(0 <= key < 2**63 for key in keys)


def test_numbers_are_uniform_and_uncorrelated_over_consecutive_keys_and_values():
    numbers = np.array([draws(key, np.arange(500, dtype=np.uint32)) for key in range(500)], float)
    assert numbers.min() >= 0 and numbers.max() < 1
    assert kstest(numbers.ravel(), "uniform").pvalue > 1e-4
    r = numbers - 0.5
    for product in (
        r[1:] * r[:-1],
        r[:, 1:] * r[:, :-1],
        r[1:, :-1] * r[:-1, 1:],
        (r * r.T)[np.triu_indices(500, 1)],
    ):
        assert_mean(product.ravel(), 0)


@pytest.mark.parametrize(("degree", "fanout"), [(2, 1), (7, 3), (64, 2), (70, 2), (22, 20)])
def test_all_subsets_are_equally_likely(degree, fanout):
    drawn = np.sort(subsets(degree, fanout, 20 * comb(degree, fanout)))
    distinct, counts = np.unique(drawn, axis=0, return_counts=True)
    assert list(map(tuple, distinct.tolist())) == list(combinations(range(degree), fanout))
    assert chisquare(counts).pvalue > 1e-4


@pytest.mark.parametrize(("degree", "fanout"), [(65, 30), (300, 60), (300, 150)])
def test_large_subsets_have_no_repeats_and_favour_no_position(degree, fanout):
    member = np.zeros((2000, degree), bool)
    np.put_along_axis(member, subsets(degree, fanout, 2000), True, axis=1)
    assert (member.sum(axis=1) == fanout).all()
    assert_mean(member, fanout / degree)
