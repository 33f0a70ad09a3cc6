"""A dataset with new rows, new or changed items, and without those who are to be forgotten."""

import dataclasses
import logging
from typing import Any

import numpy as np
import pandas as pd

from belightrec_tf.config import Config
from belightrec_tf.data.assembly import assemble, describe
from belightrec_tf.data.dataset import Dataset, Part
from belightrec_tf.data.ids import TEXT, as_ids, id_index
from belightrec_tf.data.interactions import merge_repeats, read_interactions
from belightrec_tf.data.items import read_items
from belightrec_tf.data.tables import Table
from belightrec_tf.errors import InputError

logger = logging.getLogger(__name__)


def apply_changes(
    dataset: Dataset,
    config: Config,
    interactions: Table | None = None,
    items: Table | None = None,
    remove_users: Any = (),
    remove_items: Any = (),
) -> Dataset:
    """The dataset after an update, with every row a training row.

    A pair that comes again keeps its earliest time and takes its new rating. Removals come last,
    so they also apply to the new rows.
    """
    rows = dataset.rows[["time", "liked"]].assign(
        user_id=pd.array(dataset.users, dtype=TEXT).take(dataset.rows["user"].to_numpy()),
        item_id=pd.array(dataset.items.index, dtype=TEXT).take(dataset.rows["item"].to_numpy()),
    )
    catalogue = dataset.items
    notes: list[str] = []
    if interactions is not None:
        if rows["time"].isna().all():  # A few dated rows among undated ones would order nothing.
            config = dataclasses.replace(config, time_column="none")
        new, notes = read_interactions(interactions, config, first=False)
        is_new = np.arange(len(rows) + len(new)) >= len(rows)
        rows = merge_repeats(pd.concat([rows, new], ignore_index=True), is_new)
        notes.append(f"{len(rows) - len(dataset.rows):,} of the interactions are new.")
    if items is not None:
        known = catalogue.index.union(id_index(rows["item_id"].unique()))
        changed, item_notes = read_items(items, config, known, before=catalogue)
        added = (~changed.index.isin(catalogue.index)).sum()
        notes += [*item_notes, f"{added:,} of the table's {len(changed):,} items are new."]
        catalogue = pd.concat([catalogue.drop(changed.index, errors="ignore"), changed])
    for kind, values in (("user", remove_users), ("item", remove_items)):
        if ids := set(as_ids(values)) - {""}:
            gone = rows[f"{kind}_id"].isin(ids).to_numpy(bool)
            found = set(rows[f"{kind}_id"][gone].unique())
            if kind == "item":
                found |= ids.intersection(catalogue.index)
                catalogue = catalogue.drop(list(found), errors="ignore")
            rows = rows[~gone]
            notes.append(f"Removed {len(found):,} {kind}s and {gone.sum():,} interactions.")
            if absent := len(ids - found):
                logger.warning("%d of the %d %ss to remove are unknown.", absent, len(ids), kind)
    if not rows["liked"].any():
        raise InputError("This update would leave no interactions to learn from. Remove fewer.")
    updated = assemble(rows.assign(part=np.int8(Part.TRAIN)), catalogue)
    return dataclasses.replace(updated, split=dataset.split, notes=(*notes, describe(updated)))
