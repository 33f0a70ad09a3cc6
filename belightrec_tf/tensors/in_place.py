"""TensorFlow's pool of CPU memory: large tables that NumPy fills there, and its idle part."""

import ctypes
import mmap
import sys

import numpy as np
import tensorflow as tf

ALIGNMENT = 64
LEAST_BYTES = 2**24
LARGE_POOL = 2**29


def aligned(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """An array in TensorFlow's own memory, which it can read where it lies."""
    with tf.device("/CPU:0"):
        return tf.fill(shape, dtype(0))._numpy()  # Unlike `numpy`, it makes no copy.


def as_tensor(array: np.ndarray) -> tf.Tensor:
    """A large `aligned` array is not copied, unless it belongs on a GPU. It must not change."""
    suits = array.nbytes >= LEAST_BYTES and array.flags.carray
    if not suits or array.ctypes.data % ALIGNMENT or tf.config.get_visible_devices("GPU"):
        return tf.constant(array)
    return tf.experimental.dlpack.from_dlpack(array.__dlpack__())


def release_idle_pool() -> None:
    """TensorFlow gives no memory back. This borrows what is idle, and lets Linux take the pages."""
    try:
        used = tf.config.experimental.get_memory_info("CPU:0")
    except ValueError:  # Only oneDNN's allocator has a pool.
        return
    if used["peak"] < LARGE_POOL or sys.platform != "linux":
        return
    # The pool has gaps, so it is larger than the peak. Untouched pages cost nothing.
    count = (2 * used["peak"] - used["current"]) // LEAST_BYTES
    with tf.device("/CPU:0"):
        pieces = [tf.raw_ops.Empty(shape=[LEAST_BYTES], dtype=tf.uint8) for _ in range(count)]
    for address in (piece._numpy().ctypes.data for piece in pieces):
        start, size = address + -address % mmap.PAGESIZE, LEAST_BYTES - mmap.PAGESIZE
        ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(size), mmap.MADV_DONTNEED)
    del pieces
    tf.config.experimental.reset_memory_stats("CPU:0")
