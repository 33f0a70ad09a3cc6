"""Large tables that NumPy fills and TensorFlow reads where they lie."""

import math

import numpy as np
import tensorflow as tf

ALIGNMENT = 64
LEAST_BYTES = 2**24


def aligned(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """As `np.empty`, at an address that TensorFlow accepts."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.empty(size + ALIGNMENT, np.uint8)
    return room[-room.ctypes.data % ALIGNMENT :][:size].view(dtype).reshape(shape)


def as_tensor(array: np.ndarray) -> tf.Tensor:
    """A large `aligned` array is not copied, unless it belongs on a GPU. It must not change."""
    suits = array.nbytes >= LEAST_BYTES and array.flags.carray
    if not suits or array.ctypes.data % ALIGNMENT or tf.config.get_visible_devices("GPU"):
        return tf.constant(array)
    return tf.experimental.dlpack.from_dlpack(array.__dlpack__())
