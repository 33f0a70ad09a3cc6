"""Texts to unit vectors through a TF-Hub encoder: its token outputs, pooled."""

import functools
import logging
import shutil
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import tensorflow as tf
from filelock import FileLock

from belightrec_tf.config import Config
from belightrec_tf.errors import InputError
from belightrec_tf.runtime.sharing import across_workers, from_each
from belightrec_tf.runtime.tpu import is_tpu_build
from belightrec_tf.text.encoders.advice import unavailable
from belightrec_tf.text.encoders.bert import INPUTS
from belightrec_tf.text.encoders.fetching import fetch
from belightrec_tf.text.encoders.sources import Source, sources_of
from belightrec_tf.text.encoders.usage import Usage, usage_of

logger = logging.getLogger(__name__)

LENGTH_STEP = 4
CPU_BATCH_TOKENS = 1024
GPU_BATCH_TOKENS = 16384
TOKENIZED_AT_ONCE = 512
CHARACTERS_PER_TOKEN = 100
"""No token is longer, so the rest of a huge text need not be tokenized."""


@dataclass(frozen=True)
class Tokens:
    """Padded `ids` as `[texts, max_tokens]`, their `lengths`, and which texts were `cut`."""

    ids: np.ndarray
    lengths: np.ndarray
    cut: np.ndarray


@dataclass(frozen=True)
class Encoder:
    """A loaded Hub pair."""

    model: Any
    preprocessor: Any
    max_tokens: int
    usage: Usage = Usage()

    def tokenize(self, texts: Sequence[str], as_queries: bool = False) -> Tokens:
        prompt = self.usage.query_prompt if as_queries else self.usage.item_prompt

        def part(start: int) -> tuple[np.ndarray, ...]:
            heads = [
                (prompt + text[: self.max_tokens * CHARACTERS_PER_TOKEN]).encode(errors="replace")
                for text in texts[start : start + TOKENIZED_AT_ONCE]
            ]
            pieces = self.preprocessor.tokenize(tf.constant(heads))
            packed = self.preprocessor.bert_pack_inputs(
                [pieces], seq_length=tf.constant(self.max_tokens)
            )
            counts = pieces.merge_dims(1, -1).row_lengths().numpy()
            lengths = packed["input_mask"].numpy().sum(axis=1)
            return packed["input_word_ids"].numpy(), lengths, counts > self.max_tokens - 2

        parts = across_workers(part, range(0, len(texts), TOKENIZED_AT_ONCE))
        return Tokens(*map(np.concatenate, zip(*parts, strict=True)))

    def encode(self, texts: Sequence[str], as_queries: bool = False) -> np.ndarray:
        """`[texts, width]` in float32 throughout, for a few texts that someone waits on."""
        tokens = self.tokenize(texts, as_queries)
        vectors = []
        for start in range(0, len(texts), step := CPU_BATCH_TOKENS // self.max_tokens):
            ids, lengths = tokens.ids[start : start + step], tokens.lengths[start : start + step]
            vectors.append(
                _pooled(self.model, ids[:, : lengths.max()], lengths, self.usage.pooling)
            )
        return np.concatenate(vectors)

    def batches(self, tokens: Tokens, precision: str) -> Iterator[tuple[np.ndarray, ...]]:
        """Yields rows of `tokens` with their vectors, until every row has been given.

        The last bits of a product depend on its shape. So a text's own length fixes the shape of
        its batch, which is filled up if need be, and its vector owes nothing to the other texts.
        """
        model = getattr(self.model, f"in_{precision}", self.model)
        on_gpu = tf.config.list_logical_devices("GPU")
        budget, compiled = GPU_BATCH_TOKENS if on_gpu else CPU_BATCH_TOKENS, model
        # Compiling takes a second for each shape, which only the commonest one pays back.
        if precision == "float32" and not on_gpu and not is_tpu_build():
            compiled = _compiled(self.model)
        padded = np.minimum(-(-tokens.lengths // LENGTH_STEP) * LENGTH_STEP, self.max_tokens)
        batches = []
        for length in np.unique(padded)[::-1]:
            rows = np.flatnonzero(padded == length)
            batches += np.split(rows, range(budget // length, len(rows), budget // length))

        def encoded(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            length = padded[rows[0]]
            full = np.resize(rows, budget // length)
            chosen = compiled if length == self.max_tokens else model
            ids, lengths = tokens.ids[full, :length], tokens.lengths[full]
            vectors = _pooled(chosen, ids, lengths, self.usage.pooling)
            return rows, vectors[: len(rows)]

        with _fusing(bool(on_gpu) or _cpu_has("avx512f")):
            yield from across_workers(encoded, batches)


@contextmanager
def _fusing(pays: bool) -> Iterator[None]:
    """Without AVX-512, oneDNN's product with its bias and GELU is slower than the three apart."""
    before = tf.config.optimizer.get_experimental_options().get("remapping")
    tf.config.optimizer.set_experimental_options({"remapping": before if pays else False})
    try:
        yield
    finally:
        tf.config.optimizer.set_experimental_options({"remapping": before})


def _cpu_has(instructions: str) -> bool:
    cpu = Path("/proc/cpuinfo")
    return cpu.exists() and instructions in cpu.read_text()


@functools.lru_cache(maxsize=2)
def _compiled(model: Any) -> Any:
    """Only a wide `Bert` of our own is known to compile, and to gain by it."""
    if not hasattr(model, "in_bfloat16"):
        return model
    return tf.function(functools.partial(model), jit_compile=True, autograph=False)


def _pooled(model: Any, ids: np.ndarray, lengths: np.ndarray, pooling: str) -> np.ndarray:
    mask = (np.arange(ids.shape[1]) < lengths[:, None]).astype(np.int32)
    inputs = dict(zip(INPUTS, map(tf.constant, (ids, mask, np.zeros_like(ids))), strict=True))
    outputs = model(inputs)["sequence_output"].numpy()
    if pooling == "cls":
        pooled = outputs[:, 0]
    elif pooling == "max":
        pooled = outputs.max(axis=1, where=mask[:, :, None] > 0, initial=-np.inf)
    else:
        pooled = np.einsum("it,itw->iw", mask.astype(np.float32), outputs)
    return pooled / np.maximum(np.linalg.norm(pooled, axis=1, keepdims=True), 1e-12)


def precision_of(config: Config) -> str:
    """bfloat16 if each worker's CPU has instructions for it; anywhere else it would be slower."""
    if config.encoder_precision == "float32" or tf.config.list_logical_devices("GPU"):
        return "float32"
    cpus = from_each(lambda: {"has": np.array(_cpu_has("avx512_bf16"))})
    return "bfloat16" if all(each["has"] for each in cpus) else "float32"


def load_encoder(config: Config) -> Encoder:
    """The encoder that `config` names. It stays loaded for later calls."""
    sources, usage = sources_of(config), usage_of(config)
    try:
        loaded = _loaded(*sources, config.cache_path / "encoders", config.max_tokens)
    except Exception as error:
        # Two HTTP clients, tar, protobuf and TensorFlow each fail in types of their own.
        raise unavailable(config.encoder, error) from error
    return replace(loaded, usage=usage)


@functools.lru_cache(maxsize=2)
def _loaded(source: Source, preprocessor: Source | None, cache: Path, max_tokens: int) -> Encoder:
    model, bundled = _saved_models(source, cache)
    if preprocessor:
        apart, bundled = _saved_models(preprocessor, cache)
        bundled = bundled or apart
    if not hasattr(bundled, "tokenize"):
        raise InputError("it needs its TF-Hub preprocessor, whose handle --preprocessor takes")
    encoder = Encoder(model, bundled, max_tokens)
    try:
        _pooled(model, np.zeros((1, max_tokens), np.int32), np.array([max_tokens]), "mean")
    except tf.errors.InvalidArgumentError as error:
        raise InputError(f"it cannot read {max_tokens} tokens, so lower --max_tokens") from error
    return encoder


def _saved_models(source: Source, cache: Path) -> tuple[Any, Any]:
    """The model, and the preprocessor that comes with it, if one does."""
    hub = import_hub()

    def load(folder: Path) -> tuple[Any, Any]:
        bundled = folder / "preprocess"
        has_own = bundled.exists() or not source.is_hub_form
        return hub.load(str(folder)), hub.load(str(bundled)) if has_own else None

    if source.is_folder and source.is_hub_form:
        return load(Path(source.address))
    folder = cache / source.key
    with suppress(Exception):  # A folder that has its name is whole, so reading takes no lock.
        return load(folder)
    try:
        lock = FileLock(folder.with_suffix(".lock")).acquire()
    except OSError as error:
        logger.info("The encoder is not kept, since the cache cannot be written: %s", error)
        with tempfile.TemporaryDirectory() as scratch:
            fetch(source, Path(scratch, "encoder"))
            return load(Path(scratch, "encoder"))
    with lock:
        with suppress(Exception):  # Another process may have fetched it; any damage has one cure.
            return load(folder)
        shutil.rmtree(folder, ignore_errors=True)
        fetch(source, folder)
        return load(folder)


def import_hub() -> ModuleType:
    """`tensorflow_hub`, ready to load tokenizers. It takes seconds, so it waits until needed."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "pkg_resources is deprecated")
        import tensorflow_hub
        import tensorflow_text  # noqa: F401 (registers its ops)
    return tensorflow_hub
