"""An item table as titles, texts and availability."""

import pandas as pd

from belightrec_tf.config import Config
from belightrec_tf.data.cleaning import clean_texts
from belightrec_tf.data.ids import as_text, id_index
from belightrec_tf.data.tables import Table, read_table


def read_items(table: Table, config: Config) -> tuple[pd.DataFrame, list[str]]:
    frame = read_table(table)
    items = pd.DataFrame({"title": clean_texts(frame["title"])})
    items["text"] = (
        items["title"] + " " + clean_texts(frame.get("description", frame["title"].str[:0]))
    ).str.strip()
    return items.set_axis(id_index(as_text(frame["item_id"]))), []
