"""Which devices train, and the kernel and the stepper that suit them."""

import contextlib
import dataclasses
import functools
import logging
import timeit
from collections.abc import Iterator

import tensorflow as tf

from belightrec_tf.config import Config
from belightrec_tf.errors import InputError
from belightrec_tf.graph.adjacency import Graph
from belightrec_tf.models import GraphModel
from belightrec_tf.runtime.sharing import TEAM, chiefs
from belightrec_tf.runtime.tpu import expects_tpu, unseen_tpu
from belightrec_tf.training.determinism import deterministic_ops, repeatable_gpu_kernel
from belightrec_tf.training.replicas import Replicas, replicas_for
from belightrec_tf.training.schedule import Schedule
from belightrec_tf.training.start import build_model
from belightrec_tf.training.step import Stepper, traced

logger = logging.getLogger(__name__)

MISSING = {
    "gpu": "TensorFlow sees no GPU. Install tensorflow[and-cuda] and check CUDA_VISIBLE_DEVICES",
    "mirrored": "it needs two GPUs or more, and TensorFlow sees fewer. Check CUDA_VISIBLE_DEVICES",
    "multi_worker": "only `train` shares its work among workers. Choose another strategy",
    "tpu": "TensorFlow sees no TPU. Restart Python and train before importing TensorFlow",
}


def device_kind(config: Config) -> str:
    """The strategy that `config` comes to here. Raises if its devices are missing."""
    if TEAM.get():
        return "multi_worker"
    asked, gpus = config.strategy, len(tf.config.get_visible_devices("GPU"))
    present = {
        "tpu": config.kernel in ("auto", "xla") and tf.config.list_physical_devices("TPU"),
        "gpu": gpus,
        "cpu": True,
        "mirrored": asked == "mirrored" and len(_mirrored_devices()) > 1,
    }
    if asked == "auto":
        return next(kind for kind, found in present.items() if found)
    if not present.get(asked):
        raise InputError(f"--strategy={asked} cannot be used: {MISSING[asked]}, or leave it out.")
    return asked


@contextlib.contextmanager
def on_devices(config: Config) -> Iterator[None]:
    """Names the devices, and places the work around the training steps: on a GPU, or the CPU."""
    if expects_tpu(config) and not tf.config.list_physical_devices("TPU"):
        raise unseen_tpu()
    kind = device_kind(config)
    if kind == "cpu":
        # It is too late to hide a GPU once TensorFlow has run; the scope below holds then too.
        with contextlib.suppress(RuntimeError):
            tf.config.set_visible_devices([], "GPU")
    elif tf.config.get_visible_devices("GPU"):
        # Ten-bit products would give other neighbours and lists than the CPU that serves them.
        tf.config.experimental.enable_tensor_float_32_execution(False)
    logger.info("Training on %s.", _description(kind))
    with contextlib.ExitStack() as scopes:
        if kind in ("cpu", "tpu"):
            scopes.enter_context(tf.device("/CPU:0"))
        # On a GPU, XLA would add the rows of each scatter one at a time, so the user has to ask.
        # A custom model's unseeded random ops would fail.
        if not _uses_gpu(kind) and config.model != "custom":
            scopes.enter_context(deterministic_ops())
        yield


def kernel_for(graph: Graph, config: Config) -> str:
    """The kernel for the host or the GPU. A TPU's own copy of the model always takes `xla`."""
    if not _uses_gpu(device_kind(config)):
        return "csr" if config.kernel == "auto" else config.kernel
    kernel = repeatable_gpu_kernel(config.kernel) or config.kernel
    return str(*chiefs(faster_kernel(graph, config.width))) if kernel == "auto" else kernel


def faster_kernel(graph: Graph, width: int) -> str:
    """Times both kernels, since the winner depends on the card and on the graph's degrees."""
    dense = tf.ones([graph.nodes, width])

    def seconds(kernel: str) -> float:
        product = dataclasses.replace(graph, kernel=kernel).product(interactions=1, similarity=1)
        total = traced(lambda x: tf.reduce_sum(tf.square(product(x))), compiled=kernel == "xla")
        try:
            return min(timeit.repeat(lambda: float(total(dense)), number=1, repeat=5))
        except tf.errors.ResourceExhaustedError:
            return float("inf")

    return min(("csr", "xla"), key=seconds)


def stepper_for(
    model: GraphModel, graph: Graph, config: Config, schedule: Schedule
) -> Stepper | Replicas:
    """What trains on from the weights of `model`, on the devices of `config`."""
    kind = device_kind(config)
    if kind in ("cpu", "gpu"):
        return Stepper(model, config, schedule, graph.kernel)
    weights = chiefs(*(weight.numpy() for weight in model.trainable_variables))
    stage = type(model), graph, config, schedule, weights
    if kind == "tpu":
        return _tpu_stepper(*stage)
    if team := TEAM.get():
        return replicas_for(team.strategy, *stage)
    return replicas_for(tf.distribute.MirroredStrategy(_mirrored_devices()), *stage)


def _tpu_stepper(
    model_class: type[GraphModel], graph: Graph, config: Config, schedule: Schedule, weights: list
) -> Stepper:
    strategy = tpu_strategy()
    with strategy.scope():
        model = build_model(model_class, dataclasses.replace(graph, kernel="xla"), config, weights)
        stepper = Stepper(model, config, schedule, "xla")
    advance = tf.autograph.experimental.do_not_convert(stepper.advance)
    options = tf.distribute.RunOptions(experimental_enable_dynamic_batch_size=False)
    run = tf.function(lambda batch: strategy.run(advance, (batch,), None, options), autograph=False)

    def step(batch: tuple) -> tf.Tensor:
        with tf.device(None):
            return strategy.experimental_local_results(run(batch))[0]

    stepper.step = step
    return stepper


@functools.cache
def tpu_strategy() -> tf.distribute.Strategy:
    """One core, which is what Colab has. Starting the TPU again would wipe its memory."""
    with tf.device(None):
        resolver = tf.distribute.cluster_resolver.TPUClusterResolver(tpu="local")
        topology = tf.tpu.experimental.initialize_tpu_system(resolver)
        core = tf.tpu.experimental.DeviceAssignment.build(topology, num_replicas=1)
        return tf.distribute.TPUStrategy(resolver, experimental_device_assignment=core)


def _uses_gpu(kind: str) -> bool:
    return kind not in ("cpu", "tpu") and bool(tf.config.get_visible_devices("GPU"))


def _mirrored_devices() -> list[str]:
    found = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    return [device.name for device in found]


def _description(kind: str) -> str:
    if kind == "gpu":
        card = tf.config.experimental.get_device_details(tf.config.get_visible_devices("GPU")[0])
        return f"the GPU ({card.get('device_name', 'unnamed')})"
    if kind == "mirrored":
        return ", ".join(_mirrored_devices())
    if team := TEAM.get():
        unit = "GPUs" if tf.config.get_visible_devices("GPU") else "CPUs"
        return f"{team.strategy.num_replicas_in_sync} {unit}, across the workers in TF_CONFIG"
    return f"the {kind.upper()}"
