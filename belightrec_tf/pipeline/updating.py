"""Brings a run up to date with a changed dataset, by the stage that refits after validation."""

import dataclasses
import functools

import numpy as np

from belightrec_tf.config import Config
from belightrec_tf.data.dataset import Dataset, Part
from belightrec_tf.evaluation.held_out import HeldOut
from belightrec_tf.hybrid.blend import with_usual_text
from belightrec_tf.hybrid.signals import Blend
from belightrec_tf.models import GraphModel
from belightrec_tf.pipeline.choosing import choose_blends
from belightrec_tf.pipeline.earlier import Earlier
from belightrec_tf.pipeline.keys import data_key, frames_key
from belightrec_tf.pipeline.protocol import VALID_USERS
from belightrec_tf.pipeline.run import Run
from belightrec_tf.pipeline.stages import Stages
from belightrec_tf.runtime.storage import content_key
from belightrec_tf.text.vectors import TextVectors, text_vectors
from belightrec_tf.training.start import build_model

LEAST_LATER_SHARE, LEAST_LATER_USERS = 0.05, 100
"""An update with this much that is new says more of the future than validation once did."""
LEAST_TRAINED_SHARE = 0.01
"""`hybrid` trains once this share of its pairs has changed. Until then propagation and the
histories bring it the new ones."""


def update_run(run: Run, dataset: Dataset, model_class: type[GraphModel] | None = None) -> Run:
    """`run` itself if nothing differs. Changed titles or availability need no training."""
    old = run.dataset
    if len(old.events) != len(dataset.events) or _learned_from(old) != _learned_from(dataset):
        run = _retrained(run, dataset, model_class)
    elif frames_key(old.items) == frames_key(dataset.items) and old.removed == dataset.removed:
        return run
    tables = dataclasses.replace(run.tables, available=dataset.available)
    baskets = run.baskets and dataclasses.replace(run.baskets, available=dataset.available)
    metrics = run.metrics | {"updates": run.metrics.get("updates", 0) + 1}
    lineage = (*run.lineage, content_key(run.lineage[-1], data_key(dataset), dataset.removed))
    return dataclasses.replace(
        run, dataset=dataset, tables=tables, baskets=baskets, metrics=metrics, lineage=lineage
    )


def keras_model(run: Run, model_class: type[GraphModel] | None) -> GraphModel:
    """The run's model on the run's graph, with its trained weights."""
    stages = Stages(run.dataset, run.config, model_class, encode=functools.partial(_encoded, run))
    return build_model(stages.model_class, stages.graph(run.dataset.log()), run.config, run.weights)


def _learned_from(dataset: Dataset) -> str:
    items = dataset.items[["text"]].assign(lead=dataset.leads)
    frames = frames_key(dataset.users, items, dataset.events.drop(columns="part"))
    return content_key(frames, dataset.content)


def _encoded(run: Run, texts: list[str], config: Config) -> TextVectors:
    """The vectors of `texts`, of which all that `run` holds are reused."""
    if run.text is None:
        return text_vectors(texts, config)
    before = run.dataset.texts
    if texts == before:
        return run.text
    return text_vectors(texts, config, dict(zip(before, run.text.bert, strict=True)))


def _with_later_rows_apart(run: Run, dataset: Dataset) -> Dataset:
    """Many rows that are later than all the run's become validation rows, for `hybrid`."""
    later = dataset.events["time"] > run.dataset.events["time"].max()
    if run.blend is None or not LEAST_LATER_SHARE <= later.mean() < 1:
        return dataset
    parts = np.where(later, Part.VALID, Part.TRAIN).astype(np.int8)
    return dataclasses.replace(dataset, events=dataset.events.assign(part=parts), split="time")


def _blends_anew(
    stages: Stages, weights: list[np.ndarray]
) -> tuple[Blend | None, Blend | None] | None:
    """Chosen on the validation rows, which `weights` have not met. None if those are too few."""
    if not stages.dataset.events["part"].any():
        return None
    log = stages.dataset.log(Part.TRAIN)
    valid = HeldOut.of(stages.dataset, Part.VALID, log).sample(VALID_USERS)
    if len(valid) < LEAST_LATER_USERS:
        return None
    return choose_blends(stages, stages.rankings(log, stages.vectors(log, weights)), valid)


def _retrained(run: Run, dataset: Dataset, model_class: type[GraphModel] | None) -> Run:
    old, dataset = run.dataset, _with_later_rows_apart(run, dataset)
    users, former = old.users.get_indexer(dataset.users), old.leads_by_id(dataset.items.index)
    items = np.full(len(former), -1)  # A product keeps its vector when another variant leads it.
    items[dataset.leads[former >= 0]] = former[former >= 0]
    nodes = np.concatenate([users, np.where(items < 0, -1, items + len(old.users))])
    embeddings = run.weights[0][nodes] * (nodes >= 0)[:, None]
    # Pairs that went count as changes too: the graph has moved under the weights either way.
    log, before = dataset.log(), run.tables.histories
    pairs = users[log.users].astype(np.int64) << 32 | items[log.items]
    held = np.append(before.rows.astype(np.int64) << 32 | before.items, 2**62)  # It is sorted.
    places = np.searchsorted(held, pairs)
    kept = np.count_nonzero(np.bincount(places[held[places] == pairs]))
    changed = len(pairs) + len(before.items) - 2 * int(kept)
    reuse = functools.partial(Earlier.of, run, dataset, same_pairs=bool(kept == len(before.items)))
    stages = Stages(dataset, run.config, model_class, None, functools.partial(_encoded, run), reuse)
    weights, blend, basket_blend = [embeddings, *run.weights[1:]], run.blend, run.basket_blend
    first_text = run.text is None and old.content is None and bool(stages.described)
    if chosen := _blends_anew(stages, weights):
        (blend, basket_blend), first_text = chosen, False
    untrained = changed + run.metrics.get("untrained_pairs", 0)
    if run.config.model == "hybrid" and untrained < LEAST_TRAINED_SHARE * len(log.users):
        vectors = stages.vectors(log, weights)
    else:
        trained = stages.refit(log, untrained, weights, run.steps)
        weights, vectors, untrained = trained.weights, trained.vectors, 0
    rankings = stages.rankings(log, vectors, None if first_text else blend)
    if rankings.mixer is not None and blend is not None and first_text:
        blend, basket_blend = with_usual_text(rankings.mixer, blend), None
    basket_blend, baskets = stages.baskets(rankings, basket_blend)
    fits, nearest = stages.kept()
    metrics = run.metrics | {"update_seconds": stages.seconds, "untrained_pairs": untrained}
    if blend is not None and blend is not run.blend:
        metrics["chosen"] = metrics["chosen"] | blend.described()
    return dataclasses.replace(
        run,
        text=stages.text,
        weights=weights,
        blend=blend,
        tables=rankings.of(blend),
        metrics=metrics,
        basket_blend=basket_blend,
        baskets=baskets,
        fits=fits,
        nearest=nearest,
    )
