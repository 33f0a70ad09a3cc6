"""Item-item weights over two steps, one by text and one by what is taken together."""

import numpy as np
import scipy.sparse

from belightrec_tf.hybrid.item_weights import strongest_of_rows
from belightrec_tf.hybrid.neighbourhoods import ItemWeights
from belightrec_tf.runtime.sharing import across_workers
from belightrec_tf.runtime.threads import in_threads

EASE_STEP, TEXT_STEP, KEPT = 24, 16, 64
ROWS = 2048


def two_step_weights(ease: ItemWeights, text: ItemWeights) -> ItemWeights:
    taken, alike = _matrix(ease, EASE_STEP), _matrix(text, TEXT_STEP)

    def strongest(start: int) -> tuple[np.ndarray, np.ndarray]:
        rows = slice(start, start + ROWS)
        paths = (alike[rows] @ taken + taken[rows] @ alike).tocoo()
        paths.data[paths.col == paths.row + start] = 0
        return strongest_of_rows(paths, np.abs(paths.data), KEPT)

    parts = across_workers(strongest, range(0, taken.shape[0], ROWS))
    targets, weights = map(np.concatenate, zip(*parts, strict=True))
    return ItemWeights(targets, weights[None])


def _matrix(fitted: ItemWeights, kept: int) -> scipy.sparse.csr_array:
    items, kept = len(fitted.targets), min(kept, fitted.targets.shape[1])

    def largest(start: int) -> tuple[np.ndarray, ...]:
        rows = slice(start, start + ROWS)
        own = fitted.weights[0, rows].astype(np.float32), fitted.targets[rows]
        places = np.argpartition(-np.abs(own[0]), kept - 1, axis=1)[:, :kept]
        return tuple(np.take_along_axis(part, places, 1).ravel() for part in own)

    parts = map(np.concatenate, zip(*in_threads(largest, range(0, items, ROWS)), strict=True))
    starts = np.arange(items + 1, dtype=np.int32) * kept
    return scipy.sparse.csr_array((*parts, starts), (items, items))
