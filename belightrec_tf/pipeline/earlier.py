"""What an update reuses of its run, so that its cost follows the change."""

from dataclasses import dataclass, field

import numpy as np

from belightrec_tf.data.dataset import Dataset
from belightrec_tf.hybrid.neighbourhoods import Regression
from belightrec_tf.pipeline.run import Run
from belightrec_tf.text.content import joined
from belightrec_tf.text.pairs import Nearest
from belightrec_tf.text.vectors import TextVectors

MOST_REWRITTEN = 0.01
"""Past this share of new or changed texts, everything that follows from them is made afresh."""


@dataclass
class Earlier:
    """A run's `fits` and `nearest` items, renumbered. `rewritten` marks new and changed texts."""

    fits: dict[str, Regression] = field(default_factory=dict)
    nearest: Nearest | None = None
    rewritten: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))

    @classmethod
    def of(
        cls, run: Run, dataset: Dataset, text: TextVectors | None, same_pairs: bool
    ) -> "Earlier":
        """Nothing that was learned from an item or a pair is reused once that has gone."""
        old, items = run.dataset, len(dataset.items)
        places = dataset.items.index.get_indexer(old.items.index)
        if (places < 0).any() or (dataset.leads[places] != places[old.leads]).any():
            return cls()
        names = ["users", "orders"] * same_pairs
        nearest, rewritten = None, np.zeros(0, bool)
        if run.nearest is not None:
            rewritten = _rewritten(run, dataset, text, places)
            if rewritten.mean() <= MOST_REWRITTEN:
                nearest, names = run.nearest.moved(places, items), [*names, "text"]
        fits = {name: fit.moved(places, items) for name, fit in run.fits.items() if name in names}
        return cls(fits, nearest, rewritten)


def _rewritten(
    run: Run, dataset: Dataset, text: TextVectors | None, places: np.ndarray
) -> np.ndarray:
    """The vectors are compared too, since the encoder or the user's own may have changed."""
    before = joined(run.text, run.dataset.product_content, run.config)
    now = joined(text, dataset.product_content, run.config)
    if before is None or now is None or before.bert.shape[1] != now.bert.shape[1]:
        return np.ones(len(dataset.items), bool)
    rewritten = now.has_text.copy()
    rewritten[places] = run.dataset.items["text"].array != dataset.items["text"].array[places]
    rewritten[places] |= (before.bert != now.bert[places]).any(axis=1)
    return rewritten
