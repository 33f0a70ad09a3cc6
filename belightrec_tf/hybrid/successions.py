"""Item-item weights that know what follows what."""

import numpy as np
import scipy.sparse

from belightrec_tf.data.log import Log
from belightrec_tf.hybrid.item_weights import strongest_of_rows
from belightrec_tf.hybrid.neighbourhoods import ItemWeights

WINDOW = 6
KEPT = 64
MOST_EVENTS = 2_000_000
"""Of a longer log the latest events are read, which bounds the memory."""


def succession_weights(log: Log) -> ItemWeights:
    """How often an item comes within WINDOW rows after another, and how often before it.

    A pair counts by one over its distance, and the sums are normalised by both items' degrees.
    """
    read = log.counts & (log.ages * len(log.events) < MOST_EVENTS if log.timed else True)
    users, items = (log.events[name].to_numpy()[read] for name in ("user", "item"))
    moved = (np.diff(users, prepend=-1) != 0) | (np.diff(items, prepend=-1) != 0)
    users, items, count = users[moved][-MOST_EVENTS:], items[moved][-MOST_EVENTS:], log.shape[1]
    after = scipy.sparse.csr_array((count, count), dtype=np.float32)
    for gap in range(1, WINDOW + 1):
        same = (users[gap:] == users[:-gap]) & (items[gap:] != items[:-gap])
        pairs = items[:-gap][same], items[gap:][same]
        after += scipy.sparse.csr_array(
            (np.full(same.sum(), 1 / gap, np.float32), pairs), after.shape
        )
    scale = (np.bincount(items, minlength=count).astype(np.float32) + 2) ** -0.5
    # One complex matrix keeps the two directions on the same places.
    both = scipy.sparse.csr_array(after + 1j * after.T).tocoo()
    both.data *= scale[both.row] * scale[both.col]
    targets, values = strongest_of_rows(both, 2 * both.data.real + both.data.imag, KEPT)
    return ItemWeights(targets, np.stack([values.real, values.imag], dtype=np.float32))
