"""Imports TensorFlow when it is first needed, without its start-up messages."""

import os
import sys
import tempfile


def start_tensorflow() -> None:
    """Setting TF_CPP_MIN_LOG_LEVEL, or importing TensorFlow first, brings the messages back."""
    if "tensorflow" in sys.modules or "TF_CPP_MIN_LOG_LEVEL" in os.environ:
        return
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    # Some messages are written by C++ code before that variable is read.
    screen = os.dup(2)
    with tempfile.TemporaryFile() as sink:
        os.dup2(sink.fileno(), 2)
        try:
            import tensorflow as tf

            tf.config.list_physical_devices()
        finally:
            os.dup2(screen, 2)
            os.close(screen)
    tf.get_logger().setLevel("ERROR")
