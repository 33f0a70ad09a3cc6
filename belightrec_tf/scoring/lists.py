"""Ranked item numbers to tables in the user's own ids."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from belightrec_tf.data.dataset import Dataset
from belightrec_tf.scoring.query import NONE, Entries, Lists, Query
from belightrec_tf.scoring.ranker import Ranker
from belightrec_tf.scoring.reasons import POPULAR, strongest_reasons
from belightrec_tf.scoring.variants import as_had

REASONS = 3


def lists_table(dataset: Dataset, asked: pd.Index, ranked: Lists) -> pd.DataFrame:
    """A row for each listed item. `asked` names each list, and its name heads the first column."""
    rows, places = np.nonzero(ranked.items >= 0)
    items, listed = dataset.items, ranked.items[rows, places]
    table = {
        asked.name: asked.array.take(rows),
        "rank": places + 1,
        "item_id": items.index.array.take(listed),
        "score": ranked.scores[rows, places],
        "title": items["title"].array.take(listed),
        "fallback": ranked.fallback[rows],
    }
    return pd.DataFrame(table, copy=False)


def reason_columns(
    dataset: Dataset, ranker: Ranker, query: Query, ranked: Lists
) -> dict[str, pd.Series]:
    """`reason` and `reason_ids`, for the rows of `lists_table`."""
    tables, histories, shown = ranker.tables, ranker.histories(query), ranked.items >= 0
    products = np.where(shown, dataset.leads[ranked.items], NONE)
    reasons = strongest_reasons(tables, histories, products, REASONS)
    reasons[ranked.fallback] = [POPULAR] + [NONE] * (REASONS - 1)
    reasons = reasons[shown]
    lines, places = np.nonzero(reasons != NONE)
    entries, listed = reasons[lines, places], products[shown][lines]
    named = entries >= 0
    items, times = np.full((2, len(entries)), NONE)
    items[named], times[named] = histories.items[entries[named]], histories.times[entries[named]]
    had = items.clip(0)
    if dataset.has_variants:
        rows = np.nonzero(shown)[0][lines]
        had = as_had(Entries(rows, had), ranker.own_variants(query), dataset.leads)
    ids, titles = (
        pa.array(texts.array.take(had), pa.large_string())
        for texts in (dataset.items.index, dataset.items["title"])
    )
    fell_back = np.repeat(ranked.fallback, shown.sum(axis=1))[lines]
    trending = np.where(fell_back, dataset.timed, tables.trending[listed])
    worded = ~named | (items == listed)
    codes, distinct = pd.factorize(np.where(named, times, -1 - trending)[worded])
    phrases = [_phrase(code, dataset.meaning.verb) for code in distinct]
    words = pc.replace_with_mask(
        pc.if_else(pc.equal(titles, ""), ids, titles),
        worded,
        pa.array(phrases, pa.large_string()).take(codes),
    )
    return {
        "reason": _joined(words, lines, len(reasons)),
        "reason_ids": _joined(ids.filter(named), lines[named], len(reasons)),
    }


def _phrase(times: int, verb: str) -> str:
    usual = {-2: "trending", -1: "popular", 0: "looked at before", 1: f"{verb} once"}
    return usual.get(times, f"{verb} {times} times")


def _joined(texts: pa.Array, lines: np.ndarray, count: int) -> pd.Series:
    grouped = pa.LargeListArray.from_arrays(np.searchsorted(lines, np.arange(count + 1)), texts)
    return pc.binary_join(grouped, pa.scalar("; ", pa.large_string())).to_pandas()
