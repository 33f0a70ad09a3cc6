"""How large, how fast and how many the steps are, and when to stop."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from belightrec_tf.config import Config

STEPS_PER_EPOCH = 8
"""A step propagates the whole graph whatever its batch, so the batch grows with the data."""
SMALLEST_BATCH = 512
LARGE_BATCH_RATE = 0.02
L2_TIMES_ROWS, LEAST_L2, MOST_L2 = 2500, 1e-3, 3e-2
"""More rows need less restraint."""
MOST_EPOCHS = 1000
EPOCHS_WITHOUT_VALIDATION = 40


class Check(NamedTuple):
    """A point of the learning curve."""

    step: int
    epoch: float
    loss: float
    recall: float


@dataclass(frozen=True)
class Schedule:
    batch_size: int
    rate: float
    l2: float
    steps_per_epoch: int
    steps: int

    @classmethod
    def of(cls, config: Config, rows: int, validated: bool) -> "Schedule":
        """An epoch is as many triples as there are training `rows`."""
        usual = max(math.ceil(rows / STEPS_PER_EPOCH), SMALLEST_BATCH)
        size = math.ceil((config.batch_size or usual) / config.negatives) * config.negatives
        rate = config.learning_rate or LARGE_BATCH_RATE * math.sqrt(min(size / usual, 1))
        per_epoch = math.ceil(rows / size)
        epochs = config.max_epochs or (MOST_EPOCHS if validated else EPOCHS_WITHOUT_VALIDATION)
        l2 = min(max(L2_TIMES_ROWS / max(rows, 1), LEAST_L2), MOST_L2)
        return cls(
            size, rate, l2 if config.l2 is None else config.l2, per_epoch, epochs * per_epoch
        )


def checks_without_gain(curve: list[Check], min_gain: float) -> int:
    """How many checks have passed since recall last rose by the share `min_gain`."""
    level, waited = -1.0, 0
    for check in curve:
        gained = check.recall > level * (1 + min_gain)
        level, waited = (check.recall, 0) if gained else (level, waited + 1)
    return waited
