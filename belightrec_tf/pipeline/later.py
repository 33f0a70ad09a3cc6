"""Scores a finished run on rows that came after it."""

import dataclasses
import datetime
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from belightrec_tf.data.assembly import positives
from belightrec_tf.data.meaning import DAY
from belightrec_tf.errors import InputError
from belightrec_tf.evaluation.baselines import ease_baseline, simple_baselines
from belightrec_tf.evaluation.held_out import HeldOut
from belightrec_tf.evaluation.measures import beside, evaluated, measure
from belightrec_tf.evaluation.metrics import RECALL, Evaluation
from belightrec_tf.hybrid.item_weights import interaction_weights
from belightrec_tf.pipeline.run import Run
from belightrec_tf.scoring.ranker import Ranker
from belightrec_tf.scoring.vectors import popularity_tables

DAILY_USERS = 10_000


def score_later(
    run: Run, ranker: Ranker, pairs: pd.DataFrame, cuts: Sequence[int], against: Run | None
) -> tuple[dict[str, Any], pd.DataFrame]:
    """The figures in the shape of `metrics.json`, and each user's own."""
    dataset, log = run.dataset, run.dataset.log()
    if against is not None:
        active = against.dataset.users[against.tables.histories.lengths > 0]
        pairs = pairs[pairs["user_id"].isin(active) | ~pairs["user_id"].isin(dataset.users)]
    held_out = HeldOut.of_ids(dataset, pairs, log).listable(run.keep_seen)
    if not len(held_out):
        raise InputError(
            "Nothing can be measured: no user that the run knows took an item in these rows that"
            " it could list. Give rows from after those that it was trained on."
        )
    popular = popularity_tables(log, dataset.available)
    ease = interaction_weights(log.interactions, run.tables.item_vectors)
    others = simple_baselines(popular, run.keep_seen)
    others["ease"] = ease_baseline(popular, ease.targets, ease.weights)
    baselines = evaluated(others.items(), held_out, run.keep_seen, cuts)
    model, details = measure(ranker, baselines, held_out, run.keep_seen, cuts)
    if against is not None:
        details["baselines"]["against"] = beside(model, _on_same_rows(against, run, model, pairs))
    by_user = pd.DataFrame(model.by_user, dataset.users[held_out.users].rename("user_id"))
    return {"test": model.means(), "details": {"test": details}}, by_user


def daily_figures(run: Run, ranker: Ranker, rows: pd.DataFrame) -> dict[str, Any] | None:
    """How the run did on an update's new `rows`; None if they hold nothing to score."""
    if not len(rows) or not len(pairs := positives(rows, run.dataset.meaning)):
        return None
    log = run.dataset.log()
    held_out = HeldOut.of_ids(run.dataset, pairs, log).listable(run.keep_seen).sample(DAILY_USERS)
    if not len(held_out):
        return None
    others = simple_baselines(popularity_tables(log, run.dataset.available), run.keep_seen)
    baselines = evaluated(others.items(), held_out, run.keep_seen)
    model, details = measure(ranker, baselines, held_out, run.keep_seen)
    latest, day = rows["time"].max(), datetime.date.today()
    if run.dataset.meaning.day == DAY and np.isfinite(latest):
        day = pd.Timestamp(latest, unit="s").date()
    return {
        "date": day.isoformat(),
        "users": len(held_out),
        RECALL: model.recall,
        "margin": details["margins"][RECALL],
        "ndcg@20": model.means()["ndcg@20"],
        "baselines": {name: each["means"][RECALL] for name, each in details["baselines"].items()},
    }


def _on_same_rows(other: Run, run: Run, model: Evaluation, pairs: pd.DataFrame) -> Evaluation:
    """`other`'s lists, for the very users and items that `model` was measured on."""
    scored = model.held_out
    rows = run.dataset.users[scored.users].get_indexer(pairs["user_id"])
    items = run.dataset.leads_by_id(pairs["item_id"])
    kept = (rows >= 0) & ((items < 0) | (scored.relevant[rows.clip(0), items.clip(0)] > 0))
    stocked = dataclasses.replace(other.dataset, items=other.dataset.items.assign(available=True))
    held_out = HeldOut.of_ids(stocked, pairs[kept], other.dataset.log())
    return Evaluation.of(Ranker(other.tables), held_out, other.keep_seen, model.cuts)
