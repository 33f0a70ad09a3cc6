"""A file or a DataFrame as named columns."""

import os

import pandas as pd

Table = str | os.PathLike | pd.DataFrame


def read_table(table: Table) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    return pd.read_csv(table, dtype=str, keep_default_na=False)
