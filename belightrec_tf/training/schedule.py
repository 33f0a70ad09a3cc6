"""How large, how fast and how many the steps are, and when to stop."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from belightrec_tf.config import Config

STEPS_PER_EPOCH = 8
"""A step propagates the whole graph whatever its batch, so the batch grows with the data."""
SMALLEST_BATCH = 512
USUAL_RATE = 0.02
L2_TIMES_ROWS, LEAST_L2, MOST_L2 = 3500, 1e-3, 4e-2
"""More rows need less restraint."""
MOST_EPOCHS = 1000
EPOCHS_WITHOUT_VALIDATION = 40
FULL_LENGTH_SHARE, LEAST_REFIT_STEPS = 0.25, 16
"""This share of new rows is trained on for all the chosen steps, and a smaller one for fewer."""
FULL_RATE_SHARE, LEAST_RATE_SHARE = 0.08, 0.005
"""A smaller share of new rows lowers the rate in step, so that daily updates do not overtrain."""

BRIEF_STEPS, BRIEF_TRIPLES = 32, 2**20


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
    brief: bool = False
    """Whether there are too few steps to pay for tracing, which also keeps memory for good."""

    @classmethod
    def of(
        cls, config: Config, rows: int, validated: bool, full_rate: float | None = None
    ) -> "Schedule":
        """An epoch is as many triples as there are training `rows`. `full_rate` is the model's."""
        usual = max(math.ceil(rows / STEPS_PER_EPOCH), SMALLEST_BATCH)
        size = math.ceil((config.batch_size or usual) / config.negatives) * config.negatives
        rate = config.learning_rate or (full_rate or USUAL_RATE) * math.sqrt(min(size / usual, 1))
        per_epoch = math.ceil(rows / size)
        epochs = config.max_epochs or (MOST_EPOCHS if validated else EPOCHS_WITHOUT_VALIDATION)
        l2 = min(max(L2_TIMES_ROWS / max(rows, 1), LEAST_L2), MOST_L2)
        return cls(
            size, rate, l2 if config.l2 is None else config.l2, per_epoch, epochs * per_epoch
        )


def refitting(new_share: float, chosen_steps: int) -> tuple[int, float]:
    """The steps and the share of the rate with which to train on when `new_share` of rows is new.

    >>> refitting(0.125, 200), refitting(0.01, 200)
    ((100, 1), (16, 0.125))
    """
    steps = math.ceil(min(new_share / FULL_LENGTH_SHARE, 1) * chosen_steps)
    rate_share = min(max(new_share / FULL_RATE_SHARE, LEAST_RATE_SHARE), 1)
    return max(steps, LEAST_REFIT_STEPS), rate_share


def checks_without_gain(curve: list[Check], min_gain: float) -> int:
    """How many checks have passed since recall last rose by the share `min_gain`."""
    level, waited = -1.0, 0
    for check in curve:
        gained = check.recall > level * (1 + min_gain)
        level, waited = (check.recall, 0) if gained else (level, waited + 1)
    return waited
