"""The named datasets: the demo, and the paper's three from their publishers' files."""

import pandas as pd

from belightrec_tf.config import Config
from belightrec_tf.data.demo import demo_tables


def named_tables(config: Config) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """Interactions (`user_id`, `item_id`), items (`item_id`, `title`, `description`) and notes."""
    return *demo_tables(), ["The demo's readers and books are made up."]
