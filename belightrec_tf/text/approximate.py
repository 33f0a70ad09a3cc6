"""Nearest items in a catalogue too large to compare all pairs.

Items are close through their meaning or through a rare word, and a vector index sees only the
first. So candidates come from both, and then from the neighbours' neighbours. Every similarity
returned is exact; only the choice of pairs is approximate. One input gives one result.
"""

import functools
from collections.abc import Callable

import numpy as np
import tensorflow as tf
from scipy import sparse

from belightrec_tf.runtime.progress import progress_bar
from belightrec_tf.runtime.sharing import across_workers
from belightrec_tf.tensors.top_k import top_k
from belightrec_tf.text.pairs import Columns, Factors

CELL_ITEMS = 512
"""The mean size of a cluster."""
PROBES = 32
"""How many clusters each item is compared with."""
CLUSTERING_ROUNDS = 4
TERMS_PER_ITEM = 24
ITEMS_PER_TERM = 128
TERM_CANDIDATES = 32
FOLLOWED = 10
"""How many of an item's neighbours have theirs tried."""
BLOCK_ROWS = 1024

type Best = tuple[np.ndarray, np.ndarray]
"""Similarities and indices, both `[items, k]`, best first."""


def approximate_nearest(items: Factors, k: int) -> Best:
    """Each item's k most similar items, itself among them. An unfilled place has the value 0."""
    nearest = _in_nearby_clusters(items, k)
    terms, postings = _heaviest(items.rare, TERMS_PER_ITEM), _heaviest(items.rare.T, ITEMS_PER_TERM)

    def sharing_terms(rows: np.ndarray) -> np.ndarray:
        return _best_columns(terms[rows] @ postings, TERM_CANDIDATES)

    nearest = _improved(items, nearest, sharing_terms, "Text neighbours, by rare words")
    followed = nearest[1][:, :FOLLOWED]
    return _improved(
        items,
        nearest,
        lambda rows: followed[followed[rows]].reshape(len(rows), -1),
        "Text neighbours, refining",
    )


def _blocks(rows: np.ndarray, size: int = BLOCK_ROWS) -> list[np.ndarray]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _nearest_centres(points: np.ndarray, centres: np.ndarray, count: int) -> np.ndarray:
    unit = tf.math.l2_normalize(centres, axis=1)

    def nearest(start: int) -> tuple[np.ndarray]:
        scores = tf.matmul(points[start : start + 4 * BLOCK_ROWS], unit, transpose_b=True)
        return (tf.math.top_k(scores, min(count, len(centres))).indices.numpy(),)

    parts = across_workers(nearest, range(0, len(points), 4 * BLOCK_ROWS))
    return np.concatenate([part for (part,) in parts])


def _groups(labels: np.ndarray, count: int) -> sparse.csr_array:
    """`[count, items]`, marking the items that have each label; `labels` is `[items, each]`."""
    items = np.repeat(np.arange(len(labels)), labels.shape[1])
    ones = np.ones(labels.size, np.float32)
    return sparse.csr_array((ones, (labels.ravel(), items)), shape=(count, len(labels)))


def _clusters(points: np.ndarray) -> list[np.ndarray]:
    """The members of each cluster by spherical k-means, with the outsized ones cut up."""
    count = -(-len(points) // CELL_ITEMS)
    centres = points[np.random.default_rng(0).choice(len(points), count, replace=False)]
    for _ in range(CLUSTERING_ROUNDS):
        members = _groups(_nearest_centres(points, centres, 1), count)
        centres = members @ points
    cells = np.split(members.indices, members.indptr[1:-1])
    return [piece for cell in cells for piece in _blocks(cell, 4 * CELL_ITEMS)]


def _in_nearby_clusters(items: Factors, k: int) -> Best:
    cells = _clusters(items.dense)
    centres = np.stack([items.dense[cell].sum(axis=0) for cell in cells])
    probes = _nearest_centres(items.dense, centres, PROBES)
    # An item always visits its own cluster, or copies of a text would crowd into the same few.
    own = np.empty((len(items), 1), np.int32)
    own[np.concatenate(cells), 0] = np.repeat(np.arange(len(cells)), list(map(len, cells)))
    visitors = _groups(np.hstack([own, probes]), len(cells))

    def visit(pair: tuple[np.ndarray, np.ndarray]) -> Best:
        cell, rows = pair
        scores, places = Columns.of(items[cell]).nearest(items[rows], k)
        return scores, cell[places]

    crowds = np.split(visitors.indices, visitors.indptr[1:-1])
    visits = [
        (cell, rows)
        for cell, crowd in zip(cells, crowds, strict=True)
        for rows in _blocks(crowd, 4 * BLOCK_ROWS)
    ]
    values, found = np.zeros((len(items), k), np.float32), np.zeros((len(items), k), np.int32)
    with progress_bar("Text neighbours, by cluster", len(visits), "block") as bar:
        for (_, rows), others in zip(visits, across_workers(visit, visits), strict=True):
            values[rows], found[rows] = _merged((values[rows], found[rows]), others)
            bar.update()
    return values, found


def _merged(nearest: Best, others: tuple[np.ndarray, ...]) -> Best:
    values, found = (np.hstack(pair) for pair in zip(nearest, others, strict=True))
    best = tf.math.top_k(values, nearest[0].shape[1])
    return best.values.numpy(), np.take_along_axis(found, best.indices.numpy(), axis=1)


def _heaviest(matrix: sparse.sparray, count: int) -> sparse.csr_array:
    """`matrix` with only the `count` largest entries of each row."""
    kept = sparse.csr_array(matrix, copy=True)
    lengths = np.diff(kept.indptr)
    # Entries are within (0, 1], so one sort orders them by row and then by falling weight.
    order = np.argsort(np.repeat(2.0 * np.arange(len(lengths)), lengths) - kept.data, kind="stable")
    rank = np.arange(kept.nnz) - np.repeat(kept.indptr[:-1], lengths)
    kept.data[order[rank >= count]] = 0
    kept.eliminate_zeros()
    return kept


def _best_columns(scores: sparse.csr_array, count: int) -> np.ndarray:
    """The columns of each row's largest entries, filled up with -1."""
    lengths = np.diff(scores.indptr)
    filled = np.arange(max(lengths.max(), 1)) < lengths[:, None]
    values, columns = np.zeros(filled.shape, np.float32), np.full(filled.shape, -1, np.int32)
    values[filled], columns[filled] = scores.data, scores.indices
    return np.take_along_axis(columns, top_k(tf.constant(values), count)[1].numpy(), axis=1)


def _improved(
    items: Factors, nearest: Best, propose: Callable[[np.ndarray], np.ndarray], stage: str
) -> Best:
    """`nearest` with the best of the candidates that `propose` gives for a block of rows."""
    parts = []
    with progress_bar(stage, len(items), "item") as bar:
        work = functools.partial(_tried, items, nearest, propose)
        for part in across_workers(work, _blocks(np.arange(len(items)), BLOCK_ROWS // 4)):
            parts.append(part)
            bar.update(len(part[0]))
    values, found = map(np.concatenate, zip(*parts, strict=True))
    return values, found


def _tried(
    items: Factors, nearest: Best, propose: Callable[[np.ndarray], np.ndarray], rows: np.ndarray
) -> Best:
    values, found = nearest[0][rows], nearest[1][rows]
    candidates = np.sort(propose(rows), axis=1)
    fresh = np.diff(candidates, axis=1, prepend=-1) > 0
    fresh &= (candidates[:, :, None] != np.where(values > 0, found, -1)[:, None, :]).all(axis=2)
    left, right = items[rows[np.nonzero(fresh)[0]]], items[candidates[fresh]]
    scores = np.zeros(candidates.shape, np.float32)
    scores[fresh] = np.einsum("pw,pw->p", left.dense, right.dense)
    scores[fresh] += left.rare.multiply(right.rare).sum(axis=1)
    return _merged((values, found), (scores, np.maximum(candidates, 0)))
