"""The entities' texts as TF-IDF vectors, built once and cached by their content."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import sparse

from autosub.data.cache import cached, digest
from autosub.data.dataset import mapped
from autosub.data.entities.table import EntityTable
from autosub.scorers.lists import Sparse

if TYPE_CHECKING:
    import pyarrow as pa

STEM_LETTERS = 5
"""A word's stem is its first letters, without a final s. That joins most forms of a word, with no dictionary."""
PIECE_LETTERS = 4
"""Titles are also compared by their runs of so many letters, which finds compounds and other spellings."""
LONGEST_WORD = 24
MOST_CHARACTERS = 2000
"""The longest word, and the longest text, that is read. The rest is ignored."""
MOST_SHARERS = 2000
"""A term that more entities share is not used to find candidates, for speed. It still counts in similarities."""
_ROWS_AT_ONCE = 2**18


class TermIndex(NamedTuple):
    """The first five have a row of length one for each entity. The last two have a row for each term."""

    text: Sparse
    title: Sparse
    description: Sparse
    """By stem. An entity's text is its title and its description."""
    title_words: Sparse
    title_pieces: Sparse
    text_by_stem: Sparse
    title_by_piece: Sparse


def has_linked_text(table: EntityTable) -> bool:
    """Whether any entity with a training triple has a text. A table from another graph may describe none."""
    if not table.has_text:
        return False
    import pyarrow.compute as pc

    trained = table.dataset.graph.entities
    return any(pc.any(pc.not_equal(column[:trained], "")).as_py() for column in table.texts())


def term_index(table: EntityTable) -> TermIndex:
    """The index of the texts in `table`. Only entities with a training triple count towards a term's rarity."""
    trained = table.dataset.graph.entities

    def fill(folder: Path) -> None:
        import pyarrow as pa

        for name, matrix in _matrices(*table.texts(), trained):
            matrix.sort_indices()
            arrays = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data
            for part, array in zip(Sparse._fields, arrays, strict=True):
                np.save(folder / f"{name}-{part}", array)
        pa.default_memory_pool().release_unused()  # or the search would hold it to its end

    # This file's own source is the index's version, so a release that changes it never reads an old one.
    folder = cached("terms", digest(Path(__file__), table.fingerprint, trained), fill)
    return TermIndex(
        *(Sparse(*(mapped(folder / f"{name}-{part}.npy") for part in Sparse._fields)) for name in TermIndex._fields)
    )


def _matrices(titles: "pa.Array", descriptions: "pa.Array", trained: int) -> Iterator[tuple[str, sparse.csr_array]]:
    """Each field of `TermIndex`, one at a time, since on a large graph they would not all fit in memory."""
    import pyarrow as pa
    import pyarrow.compute as pc

    words, by_word = _incidence(pa.concat_arrays([titles, descriptions]))
    in_title, in_description = by_word[: len(titles)], by_word[len(titles) :]
    stems = _parts_of_words([pc.utf8_rtrim(pc.utf8_slice_codeunits(words, 0, STEM_LETTERS), "s")])
    stem_rarity = _rarity(text := (in_title + in_description) @ stems, trained)
    yield "text", (text := _weighted(text, stem_rarity))
    yield "text_by_stem", _inverted(text, trained)
    yield "title", _weighted(in_title @ stems, stem_rarity)
    yield "description", _weighted(in_description @ stems, stem_rarity)
    yield "title_words", _weighted(in_title, _rarity(in_title, trained))

    pieces = in_title @ _pieces(words)
    yield "title_pieces", (pieces := _weighted(pieces, _rarity(pieces, trained)))
    yield "title_by_piece", _inverted(pieces, trained)


def _incidence(texts: "pa.Array") -> "tuple[pa.Array, sparse.csr_array]":
    """The distinct words, and a `[texts, words]` matrix of where they stand."""
    import pyarrow.compute as pc

    chunks, counts = [], []
    for first in range(0, len(texts), _ROWS_AT_ONCE):
        text = pc.utf8_slice_codeunits(texts[first : first + _ROWS_AT_ONCE], 0, MOST_CHARACTERS)
        folded = pc.utf8_lower(pc.utf8_normalize(text, "NFKC"))
        # Spaces stay out of the pattern, since each match costs far more than a letter does.
        split = pc.split_pattern(pc.replace_substring_regex(folded, r"[^\pL\pN\pM ]+", " "), " ")
        words = split.flatten()
        is_word = pc.not_equal(words, "")
        chunks.append(words.filter(is_word).dictionary_encode())
        counts.append(np.bincount(pc.list_parent_indices(split).filter(is_word).to_numpy(), minlength=len(text)))
    distinct, column = _numbered(chunks)
    ptr = np.r_[0, np.concatenate(counts).cumsum()].astype(sparse.get_index_dtype(maxval=len(column)))
    return distinct, sparse.csr_array((np.ones(len(column), np.float32), column, ptr), (len(texts), len(distinct)))


def _numbered(chunks: "list[pa.DictionaryArray]") -> "tuple[pa.Array, np.ndarray]":
    """The distinct terms, and each term's number. They are sorted, so that further texts change no order."""
    import pyarrow as pa
    import pyarrow.compute as pc

    terms = pa.chunked_array(chunks).combine_chunks()
    order = pc.sort_indices(terms.dictionary)
    number = np.argsort(order.to_numpy()).astype(np.int32)
    return terms.dictionary.take(order), number[terms.indices.to_numpy()]


def _pieces(words: "pa.Array") -> sparse.csr_array:
    """`[words, pieces]`. A space marks each end of a word."""
    import pyarrow as pa
    import pyarrow.compute as pc

    space, nothing = pa.scalar(" ", words.type), pa.scalar("", words.type)
    marked = pc.binary_join_element_wise(space, words, space, nothing)
    length = pc.utf8_length(marked)
    pieces = [pc.utf8_slice_codeunits(marked, 0, PIECE_LETTERS)]
    for start in range(1, LONGEST_WORD):
        fitting = pc.if_else(pc.greater_equal(length, start + PIECE_LETTERS), marked, None)
        pieces.append(pc.utf8_slice_codeunits(fitting, start, start + PIECE_LETTERS))
    return _parts_of_words(pieces)


def _parts_of_words(parts: "list[pa.Array]") -> sparse.csr_array:
    """`[words, distinct parts]`, from arrays that each hold a part, or null, for every word."""
    import pyarrow as pa

    word = np.concatenate([np.flatnonzero(part.is_valid().to_numpy(zero_copy_only=False)) for part in parts])
    distinct, column = _numbered([pa.concat_arrays(parts).drop_null().dictionary_encode()])
    places = word.astype(np.int32), column
    return sparse.csr_array((np.ones(len(word), np.float32), places), (len(parts[0]), len(distinct)))


def _sharers(matrix: sparse.csr_array, trained: int) -> np.ndarray:
    """By term, how many of the first `trained` entities have it."""
    matrix.sum_duplicates()
    return np.bincount(matrix.indices[: matrix.indptr[trained]], minlength=matrix.shape[1])


def _rarity(matrix: sparse.csr_array, trained: int) -> np.ndarray:
    """The inverse document frequency of each term."""
    return (1 + np.log((1 + trained) / (1 + _sharers(matrix, trained)))).astype(np.float32)


def _weighted(matrix: sparse.csr_array, rarity: np.ndarray) -> sparse.csr_array:
    """Each term that a row has, at its rarity however often it stands there; and each row scaled to length one."""
    matrix.sum_duplicates()
    weighted = sparse.csr_array((rarity[matrix.indices], matrix.indices, matrix.indptr), matrix.shape)
    weighted.data /= np.repeat(np.sqrt(weighted.power(2).sum(axis=1)), np.diff(weighted.indptr))
    return weighted


def _inverted(matrix: sparse.csr_array, trained: int) -> sparse.csr_array:
    is_telling = _sharers(matrix, trained) <= MOST_SHARERS
    telling = sparse.csr_array((matrix.data * is_telling[matrix.indices], matrix.indices, matrix.indptr), matrix.shape)
    inverted = telling.T.tocsr()
    inverted.eliminate_zeros()
    return inverted
