"""Chooses the weight of B by short trainings, each scored on validation rows."""

import dataclasses
import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from belightrec_tf.config import Config
from belightrec_tf.graph.adjacency import Graph
from belightrec_tf.models import GraphModel
from belightrec_tf.training.loop import train_model
from belightrec_tf.training.schedule import Schedule

MODERATE = 0.5
OTHERS = (1.0, 0.0)
TRIAL_EPOCHS = 5
LEAST_USERS = 50


def choose_text_weight(
    model_class: type[GraphModel],
    graph: Graph,
    config: Config,
    validate: Callable[[np.ndarray], float],
    users: int,
    checkpoint: Callable[[str], Path | None],
) -> tuple[float, dict[str, float]]:
    """The weight, and the recall of each weight that was tried.

    The weight moves away from MODERATE only if recall rises by more than its noise, which is
    about a share of 1 / sqrt(users).
    """
    if users < LEAST_USERS:
        return MODERATE, {}
    schedule = Schedule.of(config, graph.interactions.nnz, validated=True)
    steps = min(TRIAL_EPOCHS * schedule.steps_per_epoch, schedule.steps)
    recalls = {}

    def trial(weight: float) -> float:
        trained = train_model(
            model_class,
            graph,
            dataclasses.replace(config, text_weight=weight),
            steps=steps,
            checkpoint_path=checkpoint(f"text-weight-{weight}"),
            stage=f"Trying text weight {weight}",
        )
        recalls[str(weight)] = validate(trained.vectors)
        return recalls[str(weight)]

    needed = trial(MODERATE) * (1 + 1 / math.sqrt(users))
    # Both are tried: so early in training, more of a useless B can beat less, but not none.
    recall, best = max((trial(weight), weight) for weight in OTHERS)
    return best if recall > needed else MODERATE, recalls
