"""All that training leaves behind."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from belightrec_tf.config import Config
from belightrec_tf.data.dataset import Dataset
from belightrec_tf.hybrid.neighbourhoods import Regression
from belightrec_tf.hybrid.signals import Blend
from belightrec_tf.scoring.tables import ScoreTables
from belightrec_tf.text.pairs import Nearest
from belightrec_tf.text.vectors import TextVectors


@dataclass(frozen=True, eq=False)
class Run:
    """`tables` is what answers requests. The rest is for `search`, `update` and the report.

    Attributes:
        config: The settings, with the weight of B as it was chosen.
        dataset: The events and items that the model knows.
        text: The items' text vectors; None when the model reads no text.
        weights: The Keras model's weights, layer 0 first.
        steps: The number of steps that validation chose.
        blend: `hybrid`'s weights; None for other models.
        basket_blend, baskets: The same as `blend` and `tables`, for what goes with a cart; None
            where the log has no orders or visits of several items.
        fits, nearest: In a large catalogue, what an update goes on from: the regressions on
            "users", "orders" and "text", and each item's nearest by text.
        metrics: The content of `metrics.json`.
        lineage: A key of the data and settings at training, and one more for each update.
    """

    config: Config
    dataset: Dataset
    text: TextVectors | None
    weights: list[np.ndarray]
    steps: int
    blend: Blend | None
    tables: ScoreTables
    metrics: dict[str, Any]
    lineage: tuple[str, ...]
    basket_blend: Blend | None = None
    baskets: ScoreTables | None = None
    fits: dict[str, Regression] = field(default_factory=dict)
    nearest: Nearest | None = None

    @property
    def keep_seen(self) -> bool:
        return keeps_seen(self.dataset, self.config)

    def listing(self, keep_seen: bool | None) -> "Run":
        """The run with another way with seen items, unless that is None."""
        config = self.config if keep_seen is None else replace(self.config, keep_seen=keep_seen)
        return replace(self, config=config)


def keeps_seen(dataset: Dataset, config: Config) -> bool:
    return dataset.meaning.repeats if config.keep_seen is None else config.keep_seen
