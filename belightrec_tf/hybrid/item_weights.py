"""The item-item weights that are fitted on who took what, and on the texts."""

import math

import numpy as np
import scipy.sparse

from belightrec_tf.config import Config
from belightrec_tf.graph.adjacency import normalise
from belightrec_tf.hybrid import neighbourhoods
from belightrec_tf.hybrid.neighbourhoods import Problem, Regression, regress
from belightrec_tf.runtime.storage import content_key, passing_arrays
from belightrec_tf.text.similarity import similarity_between
from belightrec_tf.text.vectors import TextVectors

FEWEST_KEPT, MOST_KEPT = 192, 768
ROOM_PER_WEIGHT = 8
"""Short histories tie few items together, so they need smaller neighbourhoods."""
TEXT_KEPT = 64
SHARP_RIDGE, SMOOTH_RIDGE, TEXT_RIDGE = 100.0, 600.0, 3.0
USER_EXPONENT = 0.4
"""A user counts by their number of rows to minus this, so that bots weigh less."""
ITEM_EXPONENT = 0.5
"""An item's ridge grows as its number of rows to this, so that best-sellers explain less."""


def interaction_weights(
    interactions: scipy.sparse.csr_array, vectors: np.ndarray, earlier: Regression | None = None
) -> Regression:
    """Two fits on who took what, with a light and a heavy ridge. `vectors` group the items.

    Long histories need more weights an item, and have the rows to pay for them.
    """
    per_user, per_item = interactions.sum(axis=1), interactions.sum(axis=0)
    ridges = np.outer([SHARP_RIDGE, SMOOTH_RIDGE], _relative(per_item) ** ITEM_EXPONENT)
    useful = int(np.clip(8 * per_user.mean(), FEWEST_KEPT, MOST_KEPT))
    kept = int(np.clip(32 * per_item.mean(), FEWEST_KEPT, useful))
    users = _relative(per_user) ** -USER_EXPONENT
    return ease(interactions, users, ridges, vectors, kept, earlier, ROOM_PER_WEIGHT * useful)


def ease(
    rows: scipy.sparse.csr_array,
    row_weights: np.ndarray,
    ridges: np.ndarray,
    vectors: np.ndarray,
    kept: int,
    earlier: Regression | None = None,
    room: float = math.inf,
) -> Regression:
    """A fit for each row of `ridges`, `[fits, items]`. `rows` are users or orders."""
    takers = scipy.sparse.csr_array(rows.T * np.sqrt(row_weights))
    by_user = normalise(rows)
    by_item = scipy.sparse.csr_array(by_user.T)

    def ties(group: np.ndarray) -> np.ndarray:
        return _spread(by_item[group].sum(axis=0), by_user)

    def gram(items: np.ndarray) -> np.ndarray:
        part = takers[items]
        return (part @ part.T).toarray()

    return regress(Problem(rows.sum(axis=0), vectors, ties, gram, ridges, room), kept, earlier)


def text_weights(text: TextVectors, graph: scipy.sparse.csr_array, config: Config) -> Regression:
    """One fit with the text similarity S as its Gram matrix, cached. `graph` is B."""

    def fit() -> dict[str, np.ndarray]:
        return vars(regress(_text_problem(text, graph, config), TEXT_KEPT))

    sparse_parts = [part for m in (text.tfidf, graph) for part in (m.data, m.indices, m.indptr)]
    method = neighbourhoods.LARGEST, TEXT_KEPT, TEXT_RIDGE, config.bert_share
    key = content_key(text.bert, *sparse_parts, method)
    return Regression(**passing_arrays(config.cache_path / "text-links" / f"{key}.npz", fit))


def text_weights_after(
    text: TextVectors,
    graph: scipy.sparse.csr_array,
    config: Config,
    before: Regression,
    rewritten: np.ndarray,
) -> Regression:
    """Fits the `rewritten` items again, with their neighbours and the items that spoke for them."""
    if not rewritten.any():
        return before
    before.weights[:, rewritten], before.counts[rewritten] = 0, 0
    again = rewritten | (graph @ rewritten > 0) | rewritten[before.targets].any(axis=1)
    only = np.flatnonzero(again & text.has_text)
    return regress(_text_problem(text, graph, config), TEXT_KEPT, before, only)


def _text_problem(text: TextVectors, graph: scipy.sparse.csr_array, config: Config) -> Problem:
    def ties(group: np.ndarray) -> np.ndarray:
        direct = graph[group].sum(axis=0)
        return direct + 0.02 * _spread(direct, graph)

    def gram(items: np.ndarray) -> np.ndarray:
        return similarity_between(text, items, items, config.bert_share)

    layout = text.bert
    if not layout.shape[1]:
        noise = np.random.default_rng(0).standard_normal((len(text), 64), np.float32)
        layout = graph @ (graph @ (graph @ (graph @ noise)))
    return Problem(text.has_text, layout, ties, gram, np.full((1, len(text)), TEXT_RIDGE))


def strongest_of_rows(
    matrix: scipy.sparse.coo_array, strength: np.ndarray, kept: int
) -> tuple[np.ndarray, np.ndarray]:
    """The columns and values of each row's strongest entries, padded with zeros.

    The entries are sorted by row, and `strength` is not negative.
    """
    order = np.argsort(matrix.row - 0.5 * strength.astype(float) / strength.max(initial=1e-30))
    ranks = (
        np.arange(len(order)) - np.searchsorted(matrix.row, np.arange(matrix.shape[0]))[matrix.row]
    )
    chosen, shape = order[ranks < kept], (matrix.shape[0], min(kept, matrix.shape[1]))
    targets, values = np.zeros(shape, np.int32), np.zeros(shape, matrix.dtype)
    places = matrix.row[chosen], ranks[ranks < kept]
    targets[places], values[places] = matrix.col[chosen], matrix.data[chosen]
    return targets, values


def _spread(strengths: np.ndarray, edges: scipy.sparse.csr_array) -> np.ndarray:
    """`strengths @ edges`, reading only the rows that count."""
    sources = np.flatnonzero(strengths)
    return strengths[sources] @ edges[sources]


def _relative(counts: np.ndarray) -> np.ndarray:
    return counts.clip(1) / counts.clip(1).mean()
