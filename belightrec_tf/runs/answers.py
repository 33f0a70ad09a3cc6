"""Ranked item numbers to tables in the user's own ids."""

import numpy as np
import pandas as pd
import scipy.sparse

from belightrec_tf.ranking.ranker import Ranked
from belightrec_tf.ranking.reasons import strongest_reasons
from belightrec_tf.runs.run import Run

REASONS = 3


def lists_table(
    run: Run, asked: pd.Index, ranked: Ranked, histories: scipy.sparse.csr_array | None = None
) -> pd.DataFrame:
    """A row for each listed item. `asked` names each list, and its name heads the first column.

    With the lists' `histories`, reasons are added.
    """
    rows, places = np.nonzero(ranked.items >= 0)
    items, listed = run.dataset.items, ranked.items[rows, places]
    table = {
        asked.name: asked.array.take(rows),
        "rank": places + 1,
        "item_id": items.index.array.take(listed),
        "score": ranked.scores[rows, places],
        "title": items["title"].array.take(listed),
        "fallback": ranked.fallback[rows],
    }
    if histories is not None:
        reasons = strongest_reasons(run.tables, histories, ranked.items, REASONS)[rows, places]
        reasons[ranked.fallback[rows]] = -1
        ids = items.index.to_numpy(object)
        names = np.where(items["title"] == "", ids, items["title"].to_numpy(object))
        table |= {"reason": _joined(names, reasons), "reason_ids": _joined(ids, reasons)}
    return pd.DataFrame(table, copy=False)


def user_histories(run: Run, users: np.ndarray) -> scipy.sparse.csr_array:
    """A row for each of `users`. An unknown user gets some other's, which no reason will use."""
    return run.tables.histories[users.clip(0)]


def _joined(names: np.ndarray, reasons: np.ndarray) -> np.ndarray:
    later = np.append("; " + names, "")
    return np.append(names, "")[reasons[:, 0]] + later[reasons[:, 1:]].sum(axis=1)
