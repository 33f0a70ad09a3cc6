"""The training loop, with early stopping and checkpoints."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from belightrec_tf.config import Config
from belightrec_tf.errors import InputError
from belightrec_tf.graph.adjacency import Graph
from belightrec_tf.models import GraphModel
from belightrec_tf.runtime.progress import progress_bar
from belightrec_tf.runtime.startup import free_traced
from belightrec_tf.runtime.storage import Arrays
from belightrec_tf.runtime.threads import in_threads
from belightrec_tf.training.checkpoint import Checkpoint
from belightrec_tf.training.devices import stepper_for
from belightrec_tf.training.sampling import Sampler
from belightrec_tf.training.schedule import (
    BRIEF_STEPS,
    BRIEF_TRIPLES,
    Check,
    Schedule,
    checks_without_gain,
)
from belightrec_tf.training.start import build_model
from belightrec_tf.training.step import final_vectors

logger = logging.getLogger(__name__)


class Diverged(InputError):
    """The loss is no longer a number."""


@dataclass(frozen=True)
class Trained:
    """A model's best `weights` (layer 0 first), their final `vectors`, and how it got there.

    It is `still_rising` if the last epoch came before validation recall had used up its patience.
    """

    weights: list[np.ndarray]
    vectors: np.ndarray
    steps: int
    curve: list[Check]
    schedule: Schedule
    still_rising: bool


@dataclass
class _Progress:
    best: list[np.ndarray]
    step: int = 0
    curve: list[Check] = field(default_factory=list)

    def to_arrays(self) -> Arrays:
        best = {f"best_{place}": weight for place, weight in enumerate(self.best)}
        return best | {"step": np.array(self.step), "curve": np.array(self.curve)}

    def restore(self, arrays: Arrays) -> None:
        self.best = [arrays[f"best_{place}"] for place in range(len(self.best))]
        self.step = int(arrays["step"])
        self.curve = [Check(int(step), *rest) for step, *rest in arrays["curve"].tolist()]


def train_model(
    model_class: type[GraphModel],
    graph: Graph,
    config: Config,
    *,
    validate: Callable[[np.ndarray], float] | None = None,
    weights: list[np.ndarray] | None = None,
    steps: int | None = None,
    rate_share: float = 1.0,
    checkpoint_path: Path | None = None,
    stage: str = "Training",
) -> Trained:
    """Trains from `weights` or afresh, for `steps` or as the settings say.

    `validate` gives the recall of final vectors. With it, training stops when recall no longer
    rises, and the best weights are returned; without it, the last.
    """
    schedule = Schedule.of(config, graph.interactions.nnz, validate is not None, model_class.rate)
    brief = weights is not None and steps is not None and steps <= BRIEF_STEPS
    brief = brief and (steps or 0) * schedule.batch_size <= BRIEF_TRIPLES
    if not brief:
        free_traced(graph.nodes)
    schedule = replace(schedule, rate=schedule.rate * rate_share, brief=brief)
    sampler = Sampler(graph.interactions, schedule.batch_size, config.seed, config.negatives == 1)
    last = (schedule.steps if steps is None else steps) if sampler.has_triples else 0
    interval = config.check_every * schedule.steps_per_epoch
    model = build_model(model_class, graph, config, weights)
    stepper = stepper_for(model, graph, config, schedule)
    progress, checkpoint = _Progress(stepper.averaged_weights()), Checkpoint(checkpoint_path)
    if saved := checkpoint.read():
        progress.restore(saved)
        stepper.restore(saved)
        logger.info("%s goes on from its checkpoint at step %d.", stage, progress.step)

    def finished() -> bool:
        waited = checks_without_gain(progress.curve, config.least_gain)
        return progress.step >= last or waited >= config.idle_checks

    batches = in_threads(sampler.batch, range(progress.step, last))
    with progress_bar(stage, last, "step", initial=progress.step) as bar:
        while not finished():
            loss = stepper.step(next(batches))
            progress.step += 1
            if progress.step % interval == 0 or progress.step == last:
                _require_finite(float(loss))
                if validate is None:
                    progress.best = stepper.averaged_weights()
                else:
                    epoch, now = (
                        progress.step / schedule.steps_per_epoch,
                        stepper.averaged_weights(),
                    )
                    recall = validate(final_vectors(model, now))
                    if all(recall >= check.recall for check in progress.curve):
                        progress.best = now
                    progress.curve.append(Check(progress.step, epoch, float(loss), recall))
                    bar.set_postfix({"recall@20": f"{recall:.4f}"}, refresh=False)
            if validate is not None and progress.step % interval <= 1:
                # The time left is the time until training stops unless recall rises again.
                left = config.idle_checks - checks_without_gain(progress.curve, config.least_gain)
                bar.total = min(last, (progress.step // interval + left) * interval)
            bar.update()
            checkpoint.write_if_due(lambda: progress.to_arrays() | stepper.state(), finished())

    checks = [(check.recall, check.step) for check in progress.curve]
    chosen = max(checks)[1] if checks else progress.step
    rising = (
        bool(checks) and checks_without_gain(progress.curve, config.least_gain) < config.idle_checks
    )
    vectors = final_vectors(model, progress.best)
    return Trained(progress.best, vectors, chosen, progress.curve, schedule, rising)


def _require_finite(loss: float) -> None:
    if not math.isfinite(loss):
        raise Diverged("The loss is no longer a finite number. Lower --learning_rate.")
