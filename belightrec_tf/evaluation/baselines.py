"""The simple ways to rank that a model has to beat."""

import dataclasses

import numpy as np

from belightrec_tf.scoring.tables import ScoreTables
from belightrec_tf.tensors.in_place import aligned

SIMPLE = {
    "popularity": "a list of popular items",
    "favourites": "a list of the user's own favourites",
    "ease": "plain EASE",
}


def simple_baselines(
    popular: ScoreTables, keep_seen: bool, forwards: bool = True
) -> dict[str, ScoreTables]:
    """Popularity is recent if the held-out rows lie `forwards` in time, and otherwise all-time."""
    if not forwards:
        shares = popular.interactions.sum(axis=0) / len(popular.histories)
        popular = dataclasses.replace(popular, item_bias=shares.astype(np.float32))
    if not keep_seen:
        return {"popularity": popular}
    histories, items = popular.histories, np.arange(len(popular.item_bias), dtype=np.int32)[:, None]
    counted = dataclasses.replace(
        popular,
        histories=dataclasses.replace(
            histories, traces=histories.times[:, None].astype(np.float32)
        ),
        trace_rules=np.array([[1], [1], [1e9]], np.float32),
    )
    # Days on which an item was taken come first, and popularity settles ties and fills up.
    favourites = counted.with_weights(items, np.full(items.shape, 100, np.float32))
    return {"popularity": popular, "favourites": favourites}


def ease_baseline(popular: ScoreTables, targets: np.ndarray, fits: np.ndarray) -> ScoreTables:
    """The mean of the EASE `fits` over a history in which all items count alike."""
    faint = dataclasses.replace(popular, item_bias=popular.item_bias * np.float32(1e-4))
    mean = fits.mean(axis=0, dtype=np.float32, out=aligned(targets.shape, np.float32))
    return faint.with_weights(targets, mean)
