"""Large tables that NumPy fills and TensorFlow reads where they lie."""

import numpy as np
import tensorflow as tf

ALIGNMENT = 64
LEAST_BYTES = 2**24


def aligned(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """An array in TensorFlow's own memory, which training leaves idle and never gives back."""
    with tf.device("/CPU:0"):
        return tf.fill(shape, dtype(0))._numpy()  # Unlike `numpy`, it makes no copy.


def as_tensor(array: np.ndarray) -> tf.Tensor:
    """A large `aligned` array is not copied, unless it belongs on a GPU. It must not change."""
    suits = array.nbytes >= LEAST_BYTES and array.flags.carray
    if not suits or array.ctypes.data % ALIGNMENT or tf.config.get_visible_devices("GPU"):
        return tf.constant(array)
    return tf.experimental.dlpack.from_dlpack(array.__dlpack__())
