"""A dataset with new rows, new or changed items, and without those who are to be forgotten."""

import dataclasses
from typing import Any

import pandas as pd

from belightrec_tf.config import Config
from belightrec_tf.data.assembly import assemble, describe
from belightrec_tf.data.dataset import Dataset, Part
from belightrec_tf.data.ids import as_ids
from belightrec_tf.data.interactions import read_interactions
from belightrec_tf.data.items import read_items
from belightrec_tf.data.tables import Table


def apply_changes(
    dataset: Dataset,
    config: Config,
    interactions: Table | None = None,
    items: Table | None = None,
    remove_users: Any = (),
    remove_items: Any = (),
) -> Dataset:
    rows = dataset.rows.assign(
        user_id=dataset.users[dataset.rows["user"]],
        item_id=dataset.items.index[dataset.rows["item"]],
    )
    catalogue = dataset.items
    if interactions is not None:
        rows = pd.concat([rows, read_interactions(interactions, config)[0]]).drop_duplicates(
            ["user_id", "item_id"]
        )
    if items is not None:
        catalogue = read_items(items, config)[0].combine_first(catalogue)
    rows = rows[
        ~rows["user_id"].isin(as_ids(remove_users)) & ~rows["item_id"].isin(as_ids(remove_items))
    ]
    changed = assemble(
        rows.assign(part=Part.TRAIN), catalogue.drop(as_ids(remove_items), errors="ignore")
    )
    return dataclasses.replace(changed, split=dataset.split, notes=(describe(changed),))
