"""A table of interactions as one row for each pair of user and item."""

import numpy as np
import pandas as pd

from belightrec_tf.config import Config
from belightrec_tf.data.ids import as_text
from belightrec_tf.data.tables import Table, read_table


def read_interactions(
    table: Table, config: Config, flag: str = "interactions", update: bool = False
) -> tuple[pd.DataFrame, list[str]]:
    frame = read_table(table)
    rows = pd.DataFrame({name: as_text(frame[name]) for name in ("user_id", "item_id")})
    rows["time"] = frame["timestamp"].astype(float) if "timestamp" in frame else np.nan
    rows["liked"] = True
    return rows.drop_duplicates(["user_id", "item_id"]), []
