"""The sparse products and the index of terms, against dense arithmetic and scikit-learn."""

import re

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from autosub.sampling.subgraph.tally import new_tally
from autosub.scorers import terms
from autosub.scorers.lists import Lists, Sparse, dot_rows, multiply
from autosub.scorers.scorer import NOBODY


def as_sparse(dense):
    matrix = sparse.csr_array(dense.astype(np.float32))
    arrays = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data
    for array in arrays:
        array.flags.writeable = False
    return Sparse(*arrays)


@settings(max_examples=40)
@given(st.integers(0, 1000), st.integers(1, 12), st.integers(0, 15))
def test_products_agree_with_dense_ones(seed, width, limit):
    random = np.random.default_rng(seed)
    dense = random.integers(0, 4, (9, 15)) * (random.random((9, 15)) < 0.4)
    lists = Lists(np.array([random.permutation(9)[:4] for _ in range(3)]), random.integers(1, 4, (3, 4)).astype("f"))
    product = multiply(lists, as_sparse(dense), new_tally(15), width, limit)
    for i, row in enumerate(np.einsum("qw,qwc->qc", lists.weight, dense[lists.item])):
        best = sorted((column for column in range(limit) if row[column]), key=lambda column: -row[column])[:width]
        assert product.item[i].tolist() == best + [NOBODY] * (width - len(best))
        assert product.weight[i, : len(best)].tolist() == row[best].tolist()
        dots = dot_rows(product, as_sparse(dense), np.tile(np.arange(9), (3, 1)), np.zeros(15, np.float32))
        assert dots[i].tolist() == (dense[:, best] @ row[best]).tolist()


def stems(text):
    return [word[:5].rstrip("s") for word in re.findall(r"[^\W_]+", text.lower())]


def pieces(text):
    words = [f" {word} " for word in re.findall(r"[^\W_]+", text.lower())]
    return [word[start : start + 4] for word in words for start in range(max(len(word) - 3, 1))]


@settings(max_examples=25)
@given(st.lists(st.tuples(*[st.text("abS é_,中1", max_size=14)] * 2), min_size=1, max_size=8))
def test_cosines_agree_with_scikit_learn(rows):
    titles, descriptions = zip(("ab ba", "abba"), *rows, strict=True)
    columns = (pa.array(column, pa.large_string()) for column in (titles, descriptions))
    ours = dict(terms._matrices(*columns, len(titles)))
    whole = [" ".join(row) for row in zip(titles, descriptions, strict=True)]
    for name, analyzer, texts in (("text", stems, whole), ("title_pieces", pieces, titles)):
        theirs = TfidfVectorizer(analyzer=analyzer, binary=True).fit_transform(texts)
        assert (ours[name] @ ours[name].T).toarray() == pytest.approx((theirs @ theirs.T).toarray(), abs=1e-5)
