"""One step of training: propagate, take the loss's gradient, propagate it back, and update."""

import functools
from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from belightrec_tf.config import Config
from belightrec_tf.models import GraphModel
from belightrec_tf.runtime.storage import Arrays
from belightrec_tf.runtime.tpu import is_tpu_build
from belightrec_tf.training.loss import (
    CACHED_PIECE,
    PIECE,
    bpr_loss_and_gradient,
    l2_loss,
    own_loss,
)
from belightrec_tf.training.sampling import Batch
from belightrec_tf.training.schedule import Schedule


def traced(function: Callable, compiled: bool = True) -> Callable:
    """`tensorflow-tpu` has no XLA for the CPU, and on a TPU the strategy does the compiling."""
    # TensorFlow counts tracings by the code object, and would take each training for a retracing.
    apart = functools.partial(function)
    return tf.function(apart, jit_compile=compiled and not is_tpu_build(), autograph=False)


def final_vectors(model: GraphModel, weights: list[np.ndarray]) -> np.ndarray:
    """The vectors that `weights` give, without dropout."""
    values = [tf.constant(weight) for weight in weights]
    return model.stateless_call(values, model.non_trainable_variables, values[0])[0].numpy()


class Stepper:
    """Holds a model's optimiser and the moving average of its weights.

    The CSR and plain kernels do not compile under XLA, so there only the dense work before and
    after them is compiled. With the `xla` kernel the whole step is. A brief refit runs eagerly.
    """

    def __init__(self, model: GraphModel, config: Config, schedule: Schedule, kernel: str) -> None:
        self.model, self._config, self._l2 = model, config, schedule.l2
        self._optimizer = keras.optimizers.Adam(schedule.rate, epsilon=1e-8)
        self._optimizer.build(model.trainable_variables)
        self._averages = [tf.Variable(weight.value) for weight in model.trainable_variables]
        whole = kernel == "xla"
        self.step: Callable = self.advance
        self.loss: Callable = self._loss_and_gradients
        self._update: Callable = self.apply
        self._piece = PIECE
        if whole or not schedule.brief:
            self.step = traced(self.step, compiled=whole)
        if not (whole or schedule.brief):
            self.loss, self._update = traced(self.loss), traced(self._update)
            if "CPU" in self._averages[0].device and not is_tpu_build():
                self._piece = CACHED_PIECE

    def advance(self, batch: Batch) -> tf.Tensor:
        """Learns from `batch`, and returns its loss. `step` is this, traced once."""
        loss, gradients = self.gradients(batch)
        self._update(gradients)
        return loss

    def gradients(self, batch: Batch) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """The loss, and its gradient for each of the model's weights."""
        embeddings, weights = self.model.embeddings, self.model.trainable_variables
        with tf.GradientTape() as tape:
            layer_zero = tf.convert_to_tensor(embeddings)
            vectors = self.model(layer_zero, training=True)
            added = [tf.reduce_sum(tf.cast(term, tf.float32)) for term in self.model.losses]
            if self.model.ranking_loss is not None:
                added.append(own_loss(self.model.ranking_loss, vectors, batch))
        loss, gradients = self.loss(vectors, layer_zero, batch)
        found = tape.gradient(
            [vectors, layer_zero, *added],
            [weight.value for weight in weights],
            [*gradients, *map(tf.ones_like, added)],
            tf.UnconnectedGradients.ZERO,
        )
        return sum(added, loss), [tf.convert_to_tensor(gradient) for gradient in found]

    def averaged_weights(self) -> list[np.ndarray]:
        return [average.numpy() for average in self._averages]

    def state(self) -> Arrays:
        """All that the next step depends on."""
        return {f"state_{place}": v.numpy() for place, v in enumerate(self._variables())}

    def restore(self, state: Arrays) -> None:
        for place, variable in enumerate(self._variables()):
            variable.assign(state[f"state_{place}"])

    def _variables(self) -> list:
        return [*self.model.variables, *self._optimizer.variables, *self._averages]

    def _loss_and_gradients(
        self, vectors: tf.Tensor, layer_zero: tf.Tensor, batch: Batch, gaps: tf.Tensor | None = None
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        # They are dense, since Adam takes wrong steps on `IndexedSlices` with repeated rows.
        loss, gradient = (
            bpr_loss_and_gradient(vectors, batch, self._config.negatives, self._piece, gaps)
            if self.model.ranking_loss is None
            else (0.0, tf.zeros_like(vectors))
        )
        with tf.GradientTape() as tape:
            tape.watch(layer_zero)
            penalty = self._l2 * l2_loss(layer_zero, batch)
        return loss + penalty, [gradient, tape.gradient(penalty, layer_zero)]

    def apply(self, gradients: list[tf.Tensor]) -> None:
        self._optimizer.apply(gradients, self.model.trainable_variables)
        steps = tf.cast(self._optimizer.iterations.value, tf.float32)
        share = tf.maximum(1 - self._config.averaging, 1 / steps)
        for average, weight in zip(self._averages, self.model.trainable_variables, strict=True):
            average.assign(average * (1 - share) + weight.value * share)
