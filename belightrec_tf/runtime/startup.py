"""TensorFlow in this process: a quiet import, and giving back memory."""

import gc
import os
import platform
import sys

import pyarrow as pa

from belightrec_tf.errors import InputError
from belightrec_tf.runtime.last_words import held_back

MANY_NODES = 40_000
MORE = "TF_CPP_MIN_LOG_LEVEL=0 shows all of its messages."
DIED = (
    "Error: the process ended while TensorFlow was starting. The usual causes are a CPU or an"
    f" emulator without AVX, and a device plug-in made for another release. {MORE}"
)


def start_tensorflow() -> None:
    """Setting TF_CPP_MIN_LOG_LEVEL, or importing TensorFlow first, brings the messages back."""
    if platform.machine() == "x86_64":
        # TensorFlow turns oneDNN on only for recent CPUs, but its products also win with AVX2.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    # Inside a `tf.function`, only this gives oneDNN's CSR product, which takes a third less time.
    os.environ.setdefault("TF_ENABLE_ONEDNN_SPMM", "1")
    if "tensorflow" in sys.modules or "TF_CPP_MIN_LOG_LEVEL" in os.environ:
        return
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    # Some messages are written by C++ code before that variable is read.
    with held_back(DIED) as messages:
        try:
            import tensorflow as tf

            tf.config.list_physical_devices()
        except Exception as error:
            del os.environ["TF_CPP_MIN_LOG_LEVEL"]  # A second call must not pass for a success.
            messages.seek(0)
            cause = f"{messages.read().decode(errors='replace')}{type(error).__name__}: {error}"
            raise InputError(f"TensorFlow cannot start. {MORE}\n{cause}") from error
    tf.get_logger().setLevel("ERROR")


def give_back_memory() -> None:
    """Arrow and the C library keep what was freed, in pieces that a later stage cannot use."""
    for pool in pa.default_memory_pool(), pa.system_memory_pool():
        pool.release_unused()


def free_traced(nodes: int) -> None:
    """Traced code is a cycle of references, which holds its variables until Python collects it.

    That takes a moment, so it is asked for only when the graph has many `nodes`.
    """
    if nodes > MANY_NODES:
        gc.collect()
