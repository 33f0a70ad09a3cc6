"""From a named dataset or the user's tables to a split dataset, with a summary of what was read."""

import dataclasses

import numpy as np
import pandas as pd

from belightrec_tf.config import Config
from belightrec_tf.data.assembly import assemble, describe
from belightrec_tf.data.dataset import Dataset, Part
from belightrec_tf.data.interactions import read_interactions
from belightrec_tf.data.items import read_items
from belightrec_tf.data.splits import split_rows
from belightrec_tf.data.tables import Table
from belightrec_tf.errors import InputError


def load_dataset(
    config: Config,
    interactions: Table | None = None,
    items: Table | None = None,
    valid_interactions: Table | None = None,
    test_interactions: Table | None = None,
) -> Dataset:
    if (config.dataset is None) == (interactions is None):
        raise InputError("Give either --interactions or --dataset.")
    if interactions is None:
        from belightrec_tf.data.sources import named_tables

        interactions, items, _ = named_tables(config)
    rows = read_interactions(interactions, config)[0].assign(part=Part.TRAIN)
    if valid_interactions is not None:
        rows = pd.concat(
            [rows, read_interactions(valid_interactions, config)[0].assign(part=Part.VALID)]
        ).drop_duplicates(["user_id", "item_id"])
    dataset = assemble(rows, pd.DataFrame() if items is None else read_items(items, config)[0])
    test = (
        None
        if test_interactions is None
        else read_interactions(test_interactions, config)[0][["user_id", "item_id"]]
    )
    by_time = config.split != "random" and bool(np.isfinite(rows["time"]).any())
    dataset.rows["part"] = split_rows(
        dataset.rows,
        by_time,
        config.test_share * (test is None),
        config.valid_share * (valid_interactions is None),
        config.split_seed,
    )
    split = "given" if valid_interactions is not None else "time" if by_time else "random"
    return dataclasses.replace(dataset, given_test=test, split=split, notes=(describe(dataset),))
