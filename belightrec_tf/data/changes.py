"""A dataset with new events, new or changed items, and without those who are to be forgotten."""

import contextlib
import dataclasses
import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from belightrec_tf.config import Config
from belightrec_tf.data.assembly import assemble, describe, in_own_ids
from belightrec_tf.data.catalogue import read_items
from belightrec_tf.data.content import Vectors, read_vectors, with_content, with_ids
from belightrec_tf.data.dataset import Dataset
from belightrec_tf.data.guard import check_same_items, check_same_log, far_ahead
from belightrec_tf.data.interactions import read_interactions
from belightrec_tf.data.items import with_ids_as_titles
from belightrec_tf.data.joining import names_titles, unmarked
from belightrec_tf.data.meaning import LEAST_RATINGS, Says
from belightrec_tf.data.overlap import completed, not_held
from belightrec_tf.data.removals import from_before_removal, with_removals
from belightrec_tf.data.schema import Schema
from belightrec_tf.errors import EmptyTableError, InputError
from belightrec_tf.tables.cells import as_ids, id_index
from belightrec_tf.tables.reading import Table

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Changes:
    """What an update is given. `reading` holds the settings that are given for its tables."""

    interactions: Table | None = None
    items: Table | None = None
    remove_users: Any = ()
    remove_items: Any = ()
    reading: Mapping[str, Any] = field(default_factory=dict)
    force: bool = False
    content_vectors: Vectors | None = None


def apply_changes(
    dataset: Dataset, config: Config, changes: Changes, salt: str = ""
) -> tuple[Dataset, pd.DataFrame]:
    """The dataset after an update, all of it for training, and the events that are new to it.

    Removals come last, so they also apply to the new rows. `config` and `salt` are the run's.
    """
    config = config.for_reading(**changes.reading)
    resolved, schema = dataset.resolved, Schema(dataset.resolved, changes.reading)
    rows, catalogue, removed = in_own_ids(dataset), dataset.items, dataset.removed
    new = rows[:0]
    notes: list[str] = []
    if changes.interactions is not None:
        if rows["time"].isna().all():  # A few dated rows among undated ones would order nothing.
            config = dataclasses.replace(config, time_column="none")
        with _maybe_empty("interactions"):
            new, found = read_interactions(changes.interactions, config, schema=schema)
            new["item_id"] = unmarked(new["item_id"], catalogue.index)
            notes, resolved = found.notes, found.resolved | resolved
    if changes.items is not None:
        known = catalogue.index.union(id_index(new["item_id"].unique()))
        with _maybe_empty("items"):
            catalogue, found = read_items(changes.items, config, known, catalogue, schema)
            notes, resolved = notes + found.notes, found.resolved | resolved
        if not changes.force:
            check_same_items(catalogue.index, dataset)
    vectors = None
    if changes.content_vectors is not None:
        vectors = read_vectors(changes.content_vectors, config.encoding)
        catalogue = with_ids(catalogue, vectors)
    if len(new):
        if not changes.force:
            check_same_log(new, dataset, catalogue.index)
            new = new.assign(time=new["time"].mask(far_ahead(new, dataset)))
        if names_titles(dataset.resolved):
            catalogue = with_ids_as_titles(catalogue, id_index(new["item_id"].unique()))
        if (old := from_before_removal(new, removed, salt)).any():
            notes.append(f"{old.sum():,} rows stay out, since their users were removed.")
        new, restated = not_held(new[~old], dataset)
        rows = completed(rows, restated)
        if rows["time"].notna().any() and (undated := new["time"].isna()).any():
            new = new.fillna({"time": np.fmax(rows["time"].max(), new["time"].max())})
            notes.append(f"{undated.sum():,} new rows have no time, and take the latest known one.")
        notes.append(f"{len(new):,} of the interactions are new.")
        rows = pd.concat([rows, new], ignore_index=True)
    for kind, values in (("user", changes.remove_users), ("item", changes.remove_items)):
        if ids := set(as_ids(values)) - {""}:
            gone = rows[f"{kind}_id"].isin(ids).to_numpy(bool)
            present = set(rows[f"{kind}_id"][gone].unique())
            if kind == "user":
                removed = with_removals(removed, ids, rows["time"].max(), salt)
            else:
                present |= ids.intersection(catalogue.index)
                catalogue = catalogue.drop(list(present), errors="ignore")
            rows, new = rows[~gone], new[~new[f"{kind}_id"].isin(ids)]
            notes.append(f"Removed {len(present):,} {kind}s and {gone.sum():,} interactions.")
            if absent := len(ids - present):
                logger.warning("%d of the %d %ss to remove are unknown.", absent, len(ids), kind)
    meaning = dataset.meaning
    if dataset.events["rating"].count() < LEAST_RATINGS:
        meaning = meaning.with_first_ratings(rows["rating"].to_numpy())
    if not (meaning.says(rows) <= Says.WEAK).any():
        raise InputError("This update would leave no interactions to learn from. Remove fewer.")
    updated = assemble(rows, catalogue, meaning, dataset.ordered)
    notes.append(describe(updated))
    kept = {"split": dataset.split, "resolved": resolved, "removed": removed}
    updated = dataclasses.replace(updated, notes=tuple(notes), **kept)  # type: ignore[arg-type]
    return with_content(updated, vectors, dataset), new


@contextlib.contextmanager
def _maybe_empty(flag: str) -> Iterator[None]:
    try:
        yield
    except EmptyTableError:
        logger.warning("The table given as --%s has no rows.", flag)
