"""Each item's nearest items by text, and the similarity graph B that they make."""

import numpy as np
import tensorflow as tf
from scipy import sparse

from belightrec_tf.config import Config
from belightrec_tf.runtime.progress import progress_bar
from belightrec_tf.runtime.sharing import across_workers
from belightrec_tf.runtime.storage import content_key, passing_arrays
from belightrec_tf.tensors.sparse import to_tensor
from belightrec_tf.text.approximate import approximate_nearest
from belightrec_tf.text.pairs import Columns, Factors, Nearest, factors_of, tie_breakers
from belightrec_tf.text.vectors import TextVectors

EXACT_ITEMS = 80_000
"""Up to this many items with text, every pair is compared."""
BLOCK_SCORES = 2**23
ROUNDING = 1e-6
"""A similarity under this is the rounding error of a zero."""


def similarity_between(
    vectors: TextVectors, rows: np.ndarray, columns: np.ndarray, bert_share: float
) -> np.ndarray:
    """S between two lists of items, as float32 `[rows, columns]`, negatives included."""
    right = Columns.of(factors_of(vectors, columns, bert_share))
    return right.similarity(factors_of(vectors, rows, bert_share))


def nearest_items(vectors: TextVectors, config: Config) -> Nearest:
    """The `config.neighbours` nearest to each item, cached."""
    share, k, tfidf = vectors.bert_weight(config.bert_share), config.neighbours, vectors.tfidf
    key = content_key(vectors.bert, tfidf.data, tfidf.indices, tfidf.indptr, share, k)
    path = config.cache_path / "neighbours" / f"{key}.npz"
    return Nearest(**passing_arrays(path, lambda: _search(vectors, share, k)._asdict()))


def nearest_after(
    vectors: TextVectors, config: Config, before: Nearest, rewritten: np.ndarray
) -> Nearest:
    """`nearest_items`, from those `before` some texts were `rewritten` or added.

    The other pairs keep their values, although the weights of their words have moved a little.
    """
    if not rewritten.any():
        return before
    share, k = vectors.bert_weight(config.bert_share), config.neighbours
    items, after = np.flatnonzero(vectors.has_text), Nearest.blank(len(vectors), k)
    factors, new = factors_of(vectors, items, share), np.flatnonzero(rewritten[items])
    again = (rewritten | rewritten[before.index].any(axis=1))[items]
    if again.any():
        scores, found = _exact_nearest(factors[again], factors, k + 1)
        _keep_best(after, items[again], scores, items[found])
    rest = items[~again]
    scores, found = before.value[rest], before.index[rest]
    if len(new) and len(rest):
        values, places = _exact_nearest(factors[~again], factors[new], k)
        scores, found = np.hstack([scores, values]), np.hstack([found, items[new][places]])
    _keep_best(after, rest, scores, found)
    return after


def similarity_graph(
    vectors: TextVectors, config: Config, nearest: Nearest | None = None
) -> tf.sparse.SparseTensor:
    """B as `[items, items]` in row order: symmetric by the maximum, and not normalised."""
    index, value = nearest or nearest_items(vectors, config)
    rows, places = np.nonzero(value > config.min_similarity)
    shape = (len(vectors), len(vectors))
    graph = sparse.csr_array((value[rows, places], (rows, index[rows, places])), shape=shape)
    graph = graph.maximum(graph.T)
    if config.self_loops:
        graph += sparse.diags_array(vectors.has_text.astype(np.float32))
    graph.eliminate_zeros()
    return to_tensor(graph)


def _search(vectors: TextVectors, bert_share: float, k: int) -> Nearest:
    nearest, items = Nearest.blank(len(vectors), k), np.flatnonzero(vectors.has_text)
    if len(items) > 1:
        factors, nudges = factors_of(vectors, items, bert_share), tie_breakers(len(items))
        factors = Factors(np.hstack([factors.dense, nudges]), factors.rare)
        if len(items) <= EXACT_ITEMS:
            scores, found = _exact_nearest(factors, factors, k + 1)
        else:
            scores, found = approximate_nearest(factors, k + 1)
        for place in range(found.shape[1]):
            scores[:, place] -= np.einsum("iw,iw->i", nudges, nudges[found[:, place]])
        _keep_best(nearest, items, scores, items[found])
    return nearest


def _keep_best(nearest: Nearest, items: np.ndarray, scores: np.ndarray, found: np.ndarray) -> None:
    """Fills the rows of `items` from what was `found` for each."""
    scores[(found == items[:, None]) | (scores < ROUNDING)] = 0
    order = np.argsort(-scores, axis=1, kind="stable")[:, : nearest.index.shape[1]]
    scores, found = (np.take_along_axis(each, order, axis=1) for each in (scores, found))
    nearest.value[items, : order.shape[1]] = np.minimum(scores, 1)
    nearest.index[items, : order.shape[1]] = np.where(scores > 0, found, items[:, None])


def _exact_nearest(items: Factors, among: Factors, k: int) -> tuple[np.ndarray, np.ndarray]:
    columns, step = Columns.of(among), max(BLOCK_SCORES // len(among), 1)

    def nearest(start: int) -> tuple[np.ndarray, np.ndarray]:
        return columns.nearest(items[start : start + step], k)

    parts = []
    with progress_bar("Text neighbours", len(items), "item") as bar:
        for part in across_workers(nearest, range(0, len(items), step)):
            parts.append(part)
            bar.update(len(part[0]))
    values, places = map(np.concatenate, zip(*parts, strict=True))
    return values, places
