"""Each item's nearest items by text, and the similarity graph B that they make."""

import numpy as np
import tensorflow as tf
from scipy import sparse

from belightrec_tf.config import Config
from belightrec_tf.runtime.progress import progress_bar
from belightrec_tf.runtime.sharing import across_workers
from belightrec_tf.runtime.storage import Arrays, content_key, passing_arrays
from belightrec_tf.tensors.sparse import to_tensor
from belightrec_tf.text.approximate import approximate_nearest
from belightrec_tf.text.pairs import Columns, Factors, factors_of, tie_breakers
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


def nearest_items(vectors: TextVectors, config: Config) -> tuple[np.ndarray, np.ndarray]:
    """Each item's nearest other items, best first: int32 indices and float32 similarities.

    Both are `[items, config.neighbours]`. Where fewer items have a positive similarity, the row
    is filled with the value 0 and the item's own index.
    """
    share, k, tfidf = vectors.bert_weight(config.bert_share), config.neighbours, vectors.tfidf
    key = content_key(vectors.bert, tfidf.data, tfidf.indices, tfidf.indptr, share, k)
    path = config.cache_path / "neighbours" / f"{key}.npz"
    arrays = passing_arrays(path, lambda: _search(vectors, share, k))
    return arrays["index"], arrays["value"]


def similarity_graph(vectors: TextVectors, config: Config) -> tf.sparse.SparseTensor:
    """B as `[items, items]` in row order: symmetric by the maximum, and not normalised."""
    index, value = nearest_items(vectors, config)
    rows, places = np.nonzero(value > config.min_similarity)
    shape = (len(vectors), len(vectors))
    graph = sparse.csr_array((value[rows, places], (rows, index[rows, places])), shape=shape)
    graph = graph.maximum(graph.T)
    if config.self_loops:
        graph += sparse.diags_array(vectors.has_text.astype(np.float32))
    graph.eliminate_zeros()
    return to_tensor(graph)


def _search(vectors: TextVectors, bert_share: float, k: int) -> Arrays:
    index = np.repeat(np.arange(len(vectors), dtype=np.int32)[:, None], k, axis=1)
    value = np.zeros(index.shape, np.float32)
    items = np.flatnonzero(vectors.has_text)
    if len(items) > 1:
        factors, nudges = factors_of(vectors, items, bert_share), tie_breakers(len(items))
        factors = Factors(np.hstack([factors.dense, nudges]), factors.rare)
        search = _exact_nearest if len(items) <= EXACT_ITEMS else approximate_nearest
        scores, found = search(factors, k + 1)
        for place in range(found.shape[1]):
            scores[:, place] -= np.einsum("iw,iw->i", nudges, nudges[found[:, place]])
        scores[(found == np.arange(len(items))[:, None]) | (scores < ROUNDING)] = 0
        order = np.argsort(-scores, axis=1, kind="stable")[:, :k]
        scores, found = (np.take_along_axis(each, order, axis=1) for each in (scores, found))
        value[items, : order.shape[1]] = np.minimum(scores, 1)
        index[items, : order.shape[1]] = np.where(scores > 0, items[found], items[:, None])
    return {"index": index, "value": value}


def _exact_nearest(factors: Factors, k: int) -> tuple[np.ndarray, np.ndarray]:
    columns, step = Columns.of(factors), max(BLOCK_SCORES // len(factors), 1)
    blocks = (factors[start : start + step] for start in range(0, len(factors), step))
    parts = []
    with progress_bar("Text neighbours", len(factors), "item") as bar:
        for part in across_workers(lambda rows: columns.nearest(rows, k), blocks):
            parts.append(part)
            bar.update(len(part[0]))
    values, places = map(np.concatenate, zip(*parts, strict=True))
    return values, places
