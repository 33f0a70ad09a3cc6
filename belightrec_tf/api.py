"""`train` and `load`. They check what they are given before TensorFlow is imported."""

import contextlib
import dataclasses
import inspect
import logging
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from belightrec_tf.config import Config, settings_help
from belightrec_tf.data.content import Vectors
from belightrec_tf.data.dataset import Dataset
from belightrec_tf.errors import InputError
from belightrec_tf.paths import user_path
from belightrec_tf.pipeline.keys import run_key
from belightrec_tf.pipeline.loading import load_dataset
from belightrec_tf.reports.events import EVENTS, check_tensorboard, write_events
from belightrec_tf.runs.folder import (
    FILES,
    check_destination,
    check_folder,
    checkpoint_folder,
    in_turn,
    read_manifest,
    tidy,
)
from belightrec_tf.runtime.forks import claim_tensorflow
from belightrec_tf.runtime.sharing import TEAM, from_chief, from_each, is_chief, on_each
from belightrec_tf.runtime.startup import give_back_memory, start_tensorflow
from belightrec_tf.runtime.tf_config import has_workers
from belightrec_tf.runtime.tpu import prepare_tpu
from belightrec_tf.runtime.versions import library_versions
from belightrec_tf.tables.reading import Table
from belightrec_tf.text.choice import with_encoder
from belightrec_tf.text.encoders.sources import lasting_name

if TYPE_CHECKING:
    from belightrec_tf.models import GraphModel
    from belightrec_tf.recommender import Recommender

logger = logging.getLogger(__name__)

KEY_FIELD = "{key}"
"""In `output_dir`, this stands for a short hash of the data and the settings."""


def train(
    interactions: Table | None = None,
    items: Table | None = None,
    *,
    valid_interactions: Table | None = None,
    test_interactions: Table | None = None,
    content_vectors: Vectors | None = None,
    output_dir: str | os.PathLike | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> "Recommender":
    """Trains on two tables, each a DataFrame or a path, or on a named `dataset`.

    `settings` are those of `Config`. `model` may also be a subclass of `GraphModel`, and `loss` a
    function of the users', positives' and negatives' vectors. With `output_dir` the run is saved
    there, an interrupted call goes on from its checkpoint, and a finished one is loaded.

        recommender = train("orders.csv", "products.csv", output_dir="runs/shop")
        recommender.recommend(["ann"], k=10)
    """
    config, model_class = _configured(settings)
    config = dataclasses.replace(config, **_lasting(config.encoder, config.preprocessor))
    if config.tensorboard:
        check_tensorboard()
    tables = interactions, items, valid_interactions, test_interactions, content_vectors
    prepare_tpu(config)
    if not has_workers(config):
        return _trained(config, model_class, tables, output_dir, overwrite)
    start_tensorflow()
    from belightrec_tf.cluster import with_workers

    # The team decides where to train. It parts afterwards, so a later update takes one device.
    config = dataclasses.replace(config, strategy="auto")
    with with_workers():
        return _trained(config, model_class, tables, output_dir, overwrite)


train.__doc__ = f"{inspect.getdoc(train)}\n\n{settings_help()}"


def _configured(settings: dict[str, Any]) -> "tuple[Config, type[GraphModel] | None]":
    """The class is None unless the user brings code, and only then is TensorFlow imported."""
    if not inspect.isclass(settings.get("model")) and settings.get("loss") is None:
        return Config(**{name: value for name, value in settings.items() if name != "loss"}), None
    start_tensorflow()
    from belightrec_tf.models.own import configured

    return configured(settings)


def _trained(
    config: Config,
    model_class: Any,
    tables: tuple[Any, ...],
    output_dir: str | os.PathLike | None,
    overwrite: bool,
) -> "Recommender":
    started = time.perf_counter()
    dataset, config = on_each(lambda: with_encoder(load_dataset(config, *tables), config))
    for note in dataset.notes:
        logger.info("%s", note)
    reading, key = time.perf_counter() - started, run_key(dataset, config)
    if TEAM.get():
        _check_alike(key, saving=output_dir is not None)
    if output_dir is None:
        return _fitted(dataset, config, model_class, None, reading)

    folder = user_path(os.fspath(output_dir).replace(KEY_FIELD, key[:10]))
    # The code of a custom model is no part of the key, so nothing of an earlier call is reused.
    reusable = model_class is None
    found = from_chief(
        lambda: {"held": np.array(bool(check_destination(folder, [key] * reusable, overwrite)))}
    )
    if found["held"]:
        logger.info("%s already holds this run.", folder)
        recommender = _finished(folder, config)
    else:
        checkpoints = checkpoint_folder(folder) / key if reusable else None
        recommender = _fitted(dataset, config, model_class, checkpoints, reading)
        from_chief(lambda: recommender.save(folder, overwrite))
    if is_chief():
        shutil.rmtree(checkpoint_folder(folder), ignore_errors=True)
    recommender.folder = folder
    return recommender


def _check_alike(key: str, saving: bool) -> None:
    own = {"data or settings": f"{key} {saving}", "library versions": str(library_versions())}
    chief, *others = from_each(lambda: {name: np.array(value) for name, value in own.items()})
    for place, other in enumerate(others, 1):
        for name in own:
            if other[name] != chief[name]:
                raise InputError(
                    f"Worker {place} has other {name} than worker 0. Give every worker the same"
                    " files, packages and command."
                )


def _finished(folder: Path, config: Config) -> "Recommender":
    """The run in the chief's `folder`, which the other workers need not be able to read."""
    opening = {name: getattr(config, name) for name in ("cache_dir", "encoder", "preprocessor")}
    names = FILES - {EVENTS} if TEAM.get() else ()
    files = from_chief(
        lambda: {n: np.fromfile(folder / n, np.uint8) for n in names if (folder / n).exists()}
    )
    if not is_chief():
        with tempfile.TemporaryDirectory() as scratch:
            for name in FILES.intersection(files):
                files[name].tofile(Path(scratch, name))
            return on_each(lambda: load(scratch, **opening))
    recommender = on_each(lambda: load(folder, **opening))
    if config.tensorboard and not (folder / EVENTS).exists():
        write_events(recommender.metrics, folder / EVENTS)
    return recommender


def load(
    folder: str | os.PathLike,
    *,
    cache_dir: str | os.PathLike | None = None,
    encoder: str | os.PathLike | None = None,
    preprocessor: str | os.PathLike | None = None,
    model: "type[GraphModel] | None" = None,
    loss: Callable | None = None,
) -> "Recommender":
    """Opens a saved run. It needs neither the input files nor an encoder.

    `search` and `update` load the run's encoder; `encoder` says where it is now, or vouches for it.
    One under a new name is loaded at once, and must give the run's text vectors.
    `model` and `loss` are the user's own code, if the run had any. Only `update` needs them.
    """
    if preprocessor is not None and encoder is None:
        raise InputError("--preprocessor belongs to an encoder. Give --encoder as well.")
    path = user_path(folder)
    manifest = read_manifest(path)
    tidy(path)
    start_tensorflow()
    from belightrec_tf.models.own import class_for
    from belightrec_tf.recommender import Recommender
    from belightrec_tf.runs.store import read_run
    from belightrec_tf.text.vectors import check_same_encoder

    named = {} if encoder is None else _lasting(encoder, preprocessor)
    run = read_run(path, cache_dir=cache_dir, **named)
    if run.text is not None and any(manifest["settings"].get(key) != named[key] for key in named):
        check_same_encoder(run.text, run.dataset.texts, run.config)
    if loss is not None:
        model = class_for(run.config, model, loss)
    recommender = Recommender(run, model, named_by=None if named else path)
    recommender.folder = path
    return recommender


@contextlib.contextmanager
def updating(folder: str | os.PathLike, **opening: Any) -> "Iterator[Recommender]":
    """Opens a run to update it, and saves it after the block. Others who do so wait their turn.

    `opening` is as for `load`.

        with updating("runs/shop") as recommender:
            recommender.update("today.csv")
    """
    path = user_path(folder)
    read_manifest(path)
    check_folder(path)
    with in_turn(path):
        recommender = load(path, **opening)
        before = recommender.run
        yield recommender
        if recommender.run is not before:
            recommender.save(path)


def _fitted(
    dataset: Dataset, config: Config, model_class: Any, checkpoints: Path | None, reading: float
) -> "Recommender":
    start_tensorflow()
    from belightrec_tf.pipeline.protocol import fit
    from belightrec_tf.recommender import Recommender
    from belightrec_tf.training.devices import on_devices

    claim_tensorflow()
    with on_devices(config):
        run, _ = fit(dataset, config, model_class, checkpoints)
    give_back_memory()
    run.metrics["seconds"] = {"reading": reading} | run.metrics["seconds"]
    return Recommender(run, model_class)


def _lasting(encoder: str | os.PathLike, preprocessor: str | os.PathLike | None) -> dict[str, Any]:
    names = {"encoder": encoder, "preprocessor": preprocessor}
    return {key: name and lasting_name(os.fspath(name)) for key, name in names.items()}
