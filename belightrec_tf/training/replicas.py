"""One step shared among devices, with the numbers of a step on one device.

Each device has a `Stepper` of its own, and the strategy only adds tensors up across them. Mirrored
variables would not do, because under a split by columns each device holds different weights.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from belightrec_tf.config import Config
from belightrec_tf.errors import InputError
from belightrec_tf.graph.adjacency import Graph
from belightrec_tf.models import MODELS, GraphModel
from belightrec_tf.runtime.storage import Arrays
from belightrec_tf.training.loss import l2_loss, score_gaps
from belightrec_tf.training.sampling import Batch
from belightrec_tf.training.schedule import Schedule
from belightrec_tf.training.start import build_model
from belightrec_tf.training.step import Stepper, traced


def total(strategy: tf.distribute.Strategy, values: list) -> tf.Tensor:
    """The sum over the devices of all workers, given a value for each device of this one."""
    placed = []
    for device, value in zip(strategy.extended.worker_devices, values, strict=True):
        with tf.device(device):
            placed.append(tf.identity(value))
    spread = strategy.experimental_distribute_values_from_function(
        lambda context: placed[context.replica_id_in_sync_group % len(placed)]
    )
    return strategy.reduce("SUM", spread, axis=None)


@dataclasses.dataclass(frozen=True)
class _Part:
    """A device, its `share` of the columns or of the batch, and its traced functions."""

    device: str
    share: slice
    stepper: Stepper
    propagate: Callable
    gradients: Callable
    loss: Callable
    apply: Callable


class Replicas:
    """Stands in for a `Stepper`. Every worker must make the same calls in the same order."""

    def __init__(self, strategy: tf.distribute.Strategy, parts: list[_Part]) -> None:
        self._strategy, self._parts = strategy, parts
        self.step = traced(self._advance, compiled=False)

    def averaged_weights(self) -> list[np.ndarray]:
        held = [part.stepper.averaged_weights() for part in self._parts]
        return [self._whole(pieces) for pieces in zip(*held, strict=True)]

    def state(self) -> Arrays:
        """The same as on one device, so that a checkpoint goes on under any strategy."""
        held = [part.stepper.state() for part in self._parts]
        return {name: self._whole([state[name] for state in held]) for name in held[0]}

    def restore(self, state: Arrays) -> None:
        for part in self._parts:
            part.stepper.restore({name: self._piece(part, a) for name, a in state.items()})

    def _each(self, work: Callable[[_Part], Any]) -> list:
        results = []
        for part in self._parts:
            with tf.device(part.device):
                results.append(work(part))
        return results

    def _totals(self, results: list) -> list[tf.Tensor]:
        return [total(self._strategy, list(values)) for values in zip(*results, strict=True)]

    def _advance(self, batch: Batch) -> tf.Tensor:
        raise NotImplementedError

    def _whole(self, pieces: Any) -> np.ndarray:
        return pieces[0]

    def _piece(self, part: _Part, whole: np.ndarray) -> np.ndarray:
        return whole


class ByBatch(Replicas):
    """Each device propagates everything, scores its share of the triples, and adds its gradient."""

    def _advance(self, batch: Batch) -> tf.Tensor:
        def weighted(part: _Part) -> list[tf.Tensor]:
            nodes = [each[part.share] for each in batch[:3]]
            counts = batch.counts / self._strategy.num_replicas_in_sync
            loss, gradients = part.gradients(Batch(*nodes, counts))  # type: ignore[call-arg]
            return [x * (nodes[0].shape[0] / batch.users.shape[0]) for x in (loss, *gradients)]

        loss, *gradients = self._totals(self._each(weighted))
        self._each(lambda part: part.apply(gradients))
        return loss


class ByColumns(Replicas):
    """Each device holds, propagates and updates its share of the columns.

    A score is a sum over columns, so only the gaps are exchanged: `negatives` numbers a triple,
    where its three vectors would be `3 * width`.
    """

    def __init__(
        self, strategy: tf.distribute.Strategy, parts: list[_Part], config: Config, l2: float
    ) -> None:
        super().__init__(strategy, parts)
        self._config, self._l2 = config, l2
        self._terms = traced(self._own_terms)

    def _advance(self, batch: Batch) -> tf.Tensor:
        passes = {}

        def forward(part: _Part) -> list[tf.Tensor]:
            with tf.GradientTape() as tape:
                layer_zero = tf.convert_to_tensor(part.stepper.model.embeddings)
                vectors = part.propagate(layer_zero)
            terms = self._terms([vectors, layer_zero], batch)
            passes[part.device] = tape, [vectors, layer_zero], terms[1]
            return terms

        gaps, penalty = self._totals(self._each(forward))

        def backward(part: _Part) -> tf.Tensor:
            tape, ends, own_penalty = passes[part.device]
            loss, gradients = part.loss(*ends, batch, gaps)
            part.apply(tape.gradient(ends, [part.stepper.model.embeddings.value], gradients))
            return loss - own_penalty

        return self._each(backward)[0] + penalty

    def _own_terms(self, ends: list[tf.Tensor], batch: Batch) -> list[tf.Tensor]:
        """These columns' part of the gaps and of the L2 term, from the last layer and the first."""
        gaps = score_gaps(ends[0], batch, self._config.negatives)
        return [gaps, self._l2 * l2_loss(ends[1], batch)]

    def _whole(self, pieces: Any) -> np.ndarray:
        if np.ndim(pieces[0]) < 2:
            return pieces[0]
        padded = [
            np.pad(piece, [(0, 0), (part.share.start, self._config.width - part.share.stop)])
            for part, piece in zip(self._parts, pieces, strict=True)
        ]
        return total(self._strategy, padded).numpy()

    def _piece(self, part: _Part, whole: np.ndarray) -> np.ndarray:
        return whole[:, part.share] if whole.ndim == 2 else whole


def _has_own_loss(
    model_class: type[GraphModel], graph: Graph, config: Config, weights: list[np.ndarray]
) -> bool:
    """Such a loss needs whole vectors, which no device has under a split by columns."""
    if model_class in MODELS.values():
        return False
    model = build_model(model_class, graph, config, weights)
    model(model.embeddings.value, training=True)
    return bool(model.losses) or model.ranking_loss is not None


def replicas_for(
    strategy: tf.distribute.Strategy,
    model_class: type[GraphModel],
    graph: Graph,
    config: Config,
    schedule: Schedule,
    weights: list[np.ndarray],
) -> Replicas:
    """Splits the columns where the model allows it, since that splits the propagation too."""
    count, xla = strategy.num_replicas_in_sync, graph.kernel == "xla"
    by_columns = model_class.linear and len(weights) == 1 and config.width >= count
    by_columns = by_columns and not _has_own_loss(model_class, graph, config, weights)
    # The triples that share their other items stay together.
    size, unit = (config.width, 1) if by_columns else (schedule.batch_size, config.negatives)
    if size < unit * count:
        raise InputError(f"{count} devices need a --batch_size of at least {unit * count}.")
    edges = [size // unit * place // count * unit for place in range(count + 1)]
    numbered = strategy.experimental_distribute_values_from_function(
        lambda context: context.replica_id_in_sync_group
    )
    places = map(int, strategy.experimental_local_results(numbered))

    def part(device: str, place: int) -> _Part:
        share, own, held = slice(edges[place], edges[place + 1]), config, weights
        if by_columns:
            held = [weights[0][:, share]]
            own = dataclasses.replace(config, width=held[0].shape[1])
        with tf.device(device):
            model = build_model(model_class, graph, own, held)
            stepper = Stepper(model, own, schedule, graph.kernel)
        passes = [lambda x: model(x, training=True), stepper.gradients, stepper.loss]
        propagate, gradients, loss = map(traced, passes) if xla else passes
        return _Part(device, share, stepper, propagate, gradients, loss, traced(stepper.apply))

    parts = list(map(part, strategy.extended.worker_devices, places))
    if by_columns:
        return ByColumns(strategy, parts, config, schedule.l2)
    return ByBatch(strategy, parts)
