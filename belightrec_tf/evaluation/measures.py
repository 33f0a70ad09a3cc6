"""The figures of `metrics.json` for one held-out part."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from belightrec_tf.evaluation.held_out import HeldOut
from belightrec_tf.evaluation.metrics import CUTS, DEPTH, RECALL, Evaluation, margin, novelty
from belightrec_tf.scoring.query import NONE
from belightrec_tf.scoring.ranker import Ranker
from belightrec_tf.scoring.tables import ScoreTables
from belightrec_tf.tensors.in_place import release_idle_pool

HISTORY_EDGES = np.array([0, 3, 6, 11, 21, 51, 101])
POPULARITY_EDGES = np.array([0, 1, 5, 20, 100, 500])
LEAST_SLICE_USERS = 20
"""A slice with fewer users is left out: its figure would be mostly chance."""


def evaluated(
    named: Iterable[tuple[str, ScoreTables]],
    held_out: HeldOut,
    keep_seen: bool,
    cuts: Sequence[int] = CUTS,
) -> dict[str, Evaluation]:
    """Each of the tables is let go before the next is asked for."""

    def one(name: str, tables: ScoreTables) -> tuple[str, Evaluation]:
        return name, Evaluation.of(Ranker(tables), held_out, keep_seen, cuts)

    found = {}
    for name, evaluation in itertools.starmap(one, named):
        found[name] = evaluation
        release_idle_pool()
    return found


def measure(
    ranker: Ranker,
    baselines: dict[str, Evaluation],
    held_out: HeldOut,
    keep_seen: bool,
    cuts: Sequence[int] = CUTS,
) -> tuple[Evaluation, dict[str, Any]]:
    """The model's evaluation, and the details that go beside its means. `cuts` include DEPTH."""
    model = Evaluation.of(ranker, held_out, keep_seen, cuts)
    compared = {"model": model, "popularity": baselines["popularity"]}
    interactions = ranker.tables.interactions
    counts = interactions.sum(axis=0)
    for each in model, *baselines.values():
        each.by_user.update(novelty(each.lists, counts.clip(1) / interactions.shape[0], cuts))
    return model, {
        "users": len(held_out),
        "rows": int(held_out.wanted.sum()),
        "new_item_rows": held_out.cold_rows,
        "margins": model.margins(),
        "baselines": {name: beside(model, other) for name, other in baselines.items()},
        "new_users": _newcomers(ranker, held_out.newcomers),
        "by_history": _by_history(compared, interactions.sum(axis=1)[held_out.users]),
        "by_popularity": _by_popularity(compared, counts),
    } | (_new_and_repeats(ranker, model) if held_out.repeats.nnz else {})


def beside(model: Evaluation, other: Evaluation) -> dict[str, Any]:
    """`gain_margin` is that of the model's gain in recall, paired over the users."""
    gain_margin = margin(model.by_user[RECALL] - other.by_user[RECALL])
    return {"means": other.means(), "margins": other.margins(), "gain_margin": gain_margin}


def _new_and_repeats(ranker: Ranker, model: Evaluation) -> dict[str, Any]:
    """Recall on each side: in the lists as they are, and for new items with the seen hidden."""
    whole, sides = model.held_out, {}
    for name, side in ("repeats", whole.repeated_items()), ("new_to_user", whole.new_items()):
        if len(side):
            lists = model.lists[np.searchsorted(whole.users, side.users)]
            recall = Evaluation.of_lists(lists[:, :DEPTH], side).recall
            sides[name] = {"rows": int(side.wanted.sum()), RECALL: recall}
    if len(side):
        sides[name][f"{RECALL} with seen hidden"] = Evaluation.of(ranker, side, False).recall
    return sides


def _newcomers(ranker: Ranker, held_out: HeldOut | None) -> dict[str, float]:
    """Users with no earlier rows, who all get the fallback list."""
    if not held_out:
        return {"users": 0, "rows": 0}
    lists = ranker.for_users(np.array([NONE]), DEPTH).items.repeat(len(held_out), axis=0)
    recall = Evaluation.of_lists(lists, held_out).recall
    return {"users": len(held_out), "rows": int(held_out.wanted.sum()), RECALL: recall}


def _by_history(compared: dict[str, Evaluation], lengths: np.ndarray) -> list[dict[str, Any]]:
    """Mean recall among the users whose number of positives is in each band."""
    bands = np.digitize(lengths, HISTORY_EDGES) - 1
    return [
        _band(HISTORY_EDGES, band, users=int((bands == band).sum()))
        | {name: float(e.by_user[RECALL][bands == band].mean()) for name, e in compared.items()}
        | {"margin": margin(compared["model"].by_user[RECALL][bands == band])}
        for band in np.flatnonzero(np.bincount(bands) >= LEAST_SLICE_USERS)
    ]


def _by_popularity(compared: dict[str, Evaluation], counts: np.ndarray) -> list[dict[str, Any]]:
    """The share of held-out rows found, among the items whose number of rows is in each band."""
    bands = np.digitize(counts, POPULARITY_EDGES) - 1
    relevant, slices = compared["model"].held_out.relevant, []
    for band in np.unique(bands):
        inside = bands == band
        rows = relevant.astype(bool) @ inside.astype(int)
        if (asked := rows > 0).sum() < LEAST_SLICE_USERS:
            continue
        found = {name: (inside[e.lists] & e.hits)[:, :DEPTH].sum(1) for name, e in compared.items()}
        shares = {name: float(hits.sum() / rows.sum()) for name, hits in found.items()}
        # A user's rows are found or missed together, so the interval is over the users.
        errors = (found["model"] - shares["model"] * rows)[asked] / rows[asked].mean()
        size = _band(POPULARITY_EDGES, band, rows=int(rows.sum()))
        slices.append(size | shares | {"margin": margin(errors)})
    return slices


def _band(edges: np.ndarray, band: np.integer, **size: int) -> dict[str, Any]:
    most = int(edges[band + 1]) - 1 if band + 1 < len(edges) else None
    return {"least": int(edges[band]), "most": most, **size}
