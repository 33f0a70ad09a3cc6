"""Popularity, item k-NN and EASE: the baselines that are computed and not trained."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from belightrec_tf.config import Config
from belightrec_tf.data.dataset import Dataset, Part
from belightrec_tf.data.log import Log
from belightrec_tf.evaluation.baselines import ease_baseline, simple_baselines
from belightrec_tf.evaluation.held_out import HeldOut
from belightrec_tf.evaluation.measures import evaluated, measure
from belightrec_tf.evaluation.metrics import Evaluation
from belightrec_tf.hybrid.item_weights import MOST_KEPT, ease
from belightrec_tf.pipeline.choosing import STOPPING_USERS
from belightrec_tf.pipeline.protocol import VALID_USERS, held_out_test
from belightrec_tf.pipeline.run import keeps_seen
from belightrec_tf.scoring.ranker import Ranker
from belightrec_tf.scoring.tables import ScoreTables
from belightrec_tf.scoring.vectors import popularity_tables
from belightrec_tf.training.start import top_singular_vectors
from belightrec_tf.training.tuning import Values, best_of, search

BLOCK_SCORES = 2**23
LAYOUT_WIDTH = 32
"""The width of the vectors by which EASE groups a large catalogue."""


def item_knn(
    popular: ScoreTables, rows: scipy.sparse.csr_array, neighbours: int, shrink: float
) -> ScoreTables:
    """Each item speaks for its nearest by co-occurrence / (the product of the norms + `shrink`)."""
    takers, norms = rows.T.tocsr(), np.sqrt(rows.sum(axis=0))
    items, kept = len(norms), min(neighbours, len(norms))
    targets, weights = np.zeros((items, kept), np.int32), np.zeros((1, items, kept), np.float32)
    for part in np.array_split(np.arange(items), min(-(-(items**2) // BLOCK_SCORES), items)):
        cosines = (takers[part] @ rows).toarray() / (np.outer(norms[part], norms) + shrink + 1e-9)
        cosines[np.arange(len(part)), part] = 0
        targets[part] = np.argpartition(-cosines, kept - 1, axis=1)[:, :kept]
        weights[0, part] = np.take_along_axis(cosines, targets[part], axis=1)
    return ease_baseline(popular, targets, weights)


def plain_ease(popular: ScoreTables, rows: scipy.sparse.csr_array, l2: float) -> ScoreTables:
    users, items = rows.shape
    noise = np.random.default_rng(0).standard_normal((users + items, LAYOUT_WIDTH), np.float32)
    layout = top_singular_vectors(rows, noise)[users:]
    fitted = ease(rows, np.ones(users, np.float32), np.full((1, items), l2), layout, MOST_KEPT)
    return ease_baseline(popular, fitted.targets, fitted.weights)


@dataclasses.dataclass(frozen=True)
class _Method:
    """Without `tune`, validation chooses among the `usual` settings, and with it in `space`."""

    tables: Callable[..., ScoreTables]
    usual: list[Values]
    space: dict[str, Any]


_METHODS = {
    "itemknn": _Method(
        item_knn,
        [{"neighbours": 200, "shrink": shrink} for shrink in (10.0, 100.0, 0.1)],
        {"neighbours": (10, 1000), "shrink": (0.1, 1000.0)},
    ),
    "ease": _Method(plain_ease, [{"l2": l2} for l2 in (300.0, 60.0, 1500.0)], {"l2": (1.0, 1e4)}),
}


def fit_classic(
    name: str, dataset: Dataset, config: Config, trials: Path
) -> tuple[dict[str, Any], Evaluation]:
    """By the protocol of `fit`: its metrics, and its evaluation on the test rows."""
    keep_seen, log = keeps_seen(dataset, config), dataset.log(Part.TRAIN)
    valid = HeldOut.of(dataset, Part.VALID, log).sample(VALID_USERS).listable(keep_seen)

    def popular(log: Log) -> ScoreTables:
        forwards = log.ordered and dataset.split != "random"
        tables = popularity_tables(log, dataset.available)
        return simple_baselines(tables, False, forwards)["popularity"]

    def ranker(log: Log, values: Values) -> Ranker:
        if name not in _METHODS:
            return Ranker(popular(log))
        return Ranker(_METHODS[name].tables(popular(log), log.interactions, **values))

    def recall_of(values: Values) -> float:
        return Evaluation.of(ranker(log, values), valid.sample(STOPPING_USERS), keep_seen).recall

    values: Values = {}
    if method := _METHODS.get(name):
        values = method.usual[0]
        if len(valid) and config.tune:
            path_of = lambda name: trials / f"{name}.npz"  # noqa: E731
            values = best_of(search(method.space, method.usual, config.tune, recall_of, path_of, 0))
        elif len(valid):
            values = max(method.usual, key=recall_of)
    means = Evaluation.of(ranker(log, values), valid, keep_seen).means() if len(valid) else {}
    log = dataset.log(Part.VALID) if config.take_in else log
    test = held_out_test(dataset, log if config.take_in else None).listable(keep_seen)
    baselines = evaluated([("popularity", popular(log))], test, keep_seen)
    tested, details = measure(ranker(log, values), baselines, test, keep_seen)
    return {"valid": means, "used": values, "details": {"test": details}}, tested
