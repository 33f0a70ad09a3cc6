"""Ids are text, as typed. Numbers from a DataFrame or a Python call become their digits."""

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

TEXT = "string[pyarrow]"
SPACES = " \t\r\n\u00a0\u202f\u3000\u200b\ufeff"
"""What is trimmed from both ends of a cell: spaces, including those that cannot be seen."""


def as_ids(values: Any) -> list[str]:
    """Ids from a Python call, as `as_text` would give them. A lone string or number is one id.

    >>> as_ids([7, 7.0, " 007", "7.0"])
    ['7', '7', '007', '7.0']
    """
    lone = isinstance(values, str | bytes) or not isinstance(values, Iterable)
    return [_cell_text(value) for value in ([values] if lone else values)]


def as_text(column: pd.Series) -> pd.Series:
    """A column of any type as trimmed text, with "" where it is missing."""
    if isinstance(column.dtype, pd.StringDtype):
        return column.astype(TEXT).fillna("").str.strip(SPACES)
    if pd.api.types.infer_dtype(column).startswith("mixed"):  # May hold lists, or 1 beside True.
        return pd.Series(as_ids(column), index=column.index, dtype=TEXT)
    codes, distinct = pd.factorize(column)
    texts = pd.array([*as_ids(distinct), ""], dtype=TEXT)  # A missing value has the code -1.
    return pd.Series(texts.take(codes), index=column.index)


def numbered(ids: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Each id's place among the sorted distinct ids, and those ids."""
    codes, distinct = pd.factorize(ids, sort=True)
    return codes.astype(np.int32), id_index(distinct)


def id_index(ids: Iterable[str]) -> pd.Index:
    """Ids as Python strings, which are the quickest to look up one at a time."""
    return pd.Index(np.asarray(ids, dtype=object), dtype=object)


def places(ids: pd.Series, index: pd.Index) -> np.ndarray:
    """Each id's place in `index`, or -1."""
    codes, distinct = pd.factorize(ids)
    return index.get_indexer(id_index(distinct)).astype(np.int32)[codes]


def _cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value.strip(SPACES)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace").strip(SPACES)
    if isinstance(value, list | np.ndarray):
        return ", ".join(filter(None, as_ids(value)))
    if pd.isna(value):
        return ""
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        # From 2**53 a float no longer holds every digit, so none are made up for it.
        return str(int(float(value))) if abs(value) < 2**53 and value % 1 == 0 else str(value)
    return str(value)
