"""The process around TensorFlow: what is settled before its import, a quiet import, and memory."""

import gc
import importlib.metadata
import json
import logging
import os
import sys
import tempfile
from pathlib import Path

from belightrec_tf.config import Config
from belightrec_tf.errors import InputError

logger = logging.getLogger(__name__)

MANY_NODES = 40_000
PCI_DEVICES = Path("/sys/bus/pci/devices")
GOOGLE = "0x1ae0"
TPU_CHIPS = {"0x0027", "0x005e", "0x0062", "0x0063", "0x006f", "0x0076", "0x007c", "0x0083"}
"""The PCI ids of TPU v2 and v3, v4, v5p, v5e, v6e, 7x, 8t and 8i."""
CLUSTER_EXAMPLE = (
    '{"cluster": {"worker": ["host-a:2222", "host-b:2222"]},'
    ' "task": {"type": "worker", "index": 0}}'
)


def start_tensorflow() -> None:
    """Setting TF_CPP_MIN_LOG_LEVEL, or importing TensorFlow first, brings the messages back."""
    # Inside a `tf.function`, only this gives oneDNN's CSR product, which takes a third less time.
    os.environ.setdefault("TF_ENABLE_ONEDNN_SPMM", "1")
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


def free_traced(nodes: int) -> None:
    """Traced code is a cycle of references, which holds its variables until Python collects it.

    That takes a moment, so it is asked for only when the graph has many `nodes`.
    """
    if nodes > MANY_NODES:
        gc.collect()


def is_tpu_build() -> bool:
    return bool(list(importlib.metadata.distributions(name="tensorflow-tpu")))


def prepare_tpu(config: Config) -> None:
    """Points TensorFlow at this machine's TPU, if there is one and the settings allow it.

    The chip is looked for on the PCI bus, because without one `libtpu` asks a metadata service.
    """
    if config.strategy not in ("auto", "tpu"):
        return
    problem = None
    if not any(
        vendor.read_text().strip() == GOOGLE
        and vendor.with_name("device").read_text().strip() in TPU_CHIPS
        for vendor in PCI_DEVICES.glob("*/vendor")
    ):
        if config.strategy == "auto":
            return
        problem = "This machine has no TPU. In Colab, pick one under Runtime > Change runtime type."
    elif not is_tpu_build():
        problem = "The TPU needs tensorflow-tpu in place of tensorflow; docs/devices.md says how."
    elif config.kernel not in ("auto", "xla"):
        problem = f"A TPU cannot run --kernel={config.kernel}. Leave --kernel out."
    elif "tensorflow" not in sys.modules:
        import libtpu

        os.environ["PJRT_DEVICE"] = "TPU"
        os.environ["NEXT_PLUGGABLE_DEVICE_USE_C_API"] = "true"
        os.environ["TF_PLUGGABLE_DEVICE_LIBRARY_PATH"] = libtpu.get_library_path()
        os.environ.setdefault("TF_XLA_FLAGS", "--tf_mlir_enable_mlir_bridge=true")
    if problem and config.strategy == "tpu":
        raise InputError(f"--strategy=tpu cannot be used. {problem}")
    if problem:
        logger.warning("The TPU is not used. %s", problem)


def has_workers(config: Config) -> bool:
    """Whether this process is one of several workers that train together."""
    asked, described = config.strategy == "multi_worker", os.environ.get("TF_CONFIG")
    if not asked and not (config.strategy == "auto" and described):
        return False
    try:
        given = json.loads(described or "{}")
        jobs = {job: list(given.get("cluster", {}).get(job, [])) for job in ("chief", "worker")}
        if sum(map(len, jobs.values())) < 2 and not asked:
            return False
        if len(jobs[given["task"]["type"]]) > int(given["task"]["index"]) >= 0:
            return True
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise InputError(
        f"TF_CONFIG must list the workers and say which one this is, as in {CLUSTER_EXAMPLE},"
        f" but is {described!r}."
    )
