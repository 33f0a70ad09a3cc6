"""The workers in TF_CONFIG. Each runs the whole of `train`, and they meet in collectives."""

import contextlib
import functools
import io
import logging
from collections.abc import Callable, Iterator

import numpy as np
import tensorflow as tf

from belightrec_tf.errors import InputError
from belightrec_tf.runtime.sharing import TEAM, Arrays, Team

logger = logging.getLogger(__name__)

WORDS_AT_ONCE = 2**23
"""Arrays travel in pieces, because one message ends at 2 GB."""
LOST = (
    tf.errors.UnavailableError,
    tf.errors.AbortedError,
    tf.errors.CancelledError,
    tf.errors.DeadlineExceededError,
)


@contextlib.contextmanager
def with_workers() -> Iterator[None]:
    """Within the block, `runtime.sharing` and the training steps use every worker."""
    logger.info("Waiting for the workers in TF_CONFIG.")
    joined = TEAM.set(_team())
    try:
        yield
    except LOST as error:
        raise InputError(
            "A worker was lost. Give the same command on every worker again to go on."
        ) from error
    finally:
        TEAM.reset(joined)


@functools.cache
def _team() -> Team:
    try:
        strategy = tf.distribute.MultiWorkerMirroredStrategy()
    except (RuntimeError, ValueError, tf.errors.OpError) as error:
        raise InputError(
            f"Cannot join the workers in TF_CONFIG: {error}. Check the addresses, and train before"
            " anything else runs TensorFlow."
        ) from error
    devices = len(strategy.extended.worker_devices)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int64)], autograph=False)
    def joined(words: tf.Tensor) -> tf.Tensor:
        spread = strategy.experimental_distribute_values_from_function(
            lambda context: words[:0] if context.replica_id_in_sync_group % devices else words
        )
        return strategy.gather(spread, axis=0)

    numbers = strategy.experimental_distribute_values_from_function(
        lambda context: context.replica_id_in_sync_group
    )
    place = int(strategy.experimental_local_results(numbers)[0]) // devices
    gather = functools.partial(_gathered, lambda words: np.asarray(joined(words)), place)
    return Team(strategy, place, strategy.num_replicas_in_sync // devices, gather)


def _gathered(joined: Callable, place: int, own: Arrays) -> list[Arrays]:
    """`joined` gives the words of all workers, one after the other."""
    words = _packed(own)
    sizes = joined(np.array([len(words)]))
    files = [io.BytesIO() for _ in sizes]
    for start in range(0, sizes.max(), WORDS_AT_ONCE):
        ends = (sizes - start).clip(0, WORDS_AT_ONCE).cumsum()
        pieces = np.split(joined(words[start : start + WORDS_AT_ONCE]), ends[:-1])
        for sender in set(range(len(sizes))) - {place}:
            files[sender].write(pieces[sender].data)
    return [own if sender == place else _unpacked(file) for sender, file in enumerate(files)]


def _packed(arrays: Arrays) -> np.ndarray:
    file = io.BytesIO()
    if arrays:
        np.savez(file, allow_pickle=False, **arrays)
    file.write(bytes(-file.tell() % 8))
    return np.frombuffer(file.getbuffer(), np.int64)


def _unpacked(file: io.BytesIO) -> Arrays:
    if not file.tell():
        return {}
    file.seek(0)
    return dict(np.load(file, allow_pickle=False))
