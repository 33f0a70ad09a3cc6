"""Interactions and items with their ids numbered: what the rest of the package works on."""

import enum
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import scipy.sparse


class Part(enum.IntEnum):
    """Which side of the split a row is on."""

    TRAIN = 0
    VALID = 1
    TEST = 2


@dataclass(frozen=True)
class Dataset:
    """Users and items are numbered by their place in `users` and `items`, sorted by id.

    Attributes:
        users: The user ids.
        items: Indexed by item id, with `title` and `text` ("" when absent) and `available`.
        rows: One row for each pair, sorted: `user` and `item` (int32), `time` (seconds, NaN when
            unknown or unusable), `liked` (False for a row that is only seen) and `part` (int8).
        given_test: `user_id` and `item_id` of test rows that came as a table of their own. They
            add no user or item, and are never trained on.
        split: "random", "time" or "given": how the validation rows were chosen.
        notes: Sentences on what was read and dropped. They name no user.
        resolved: The columns and the order of dates that the tables turned out to have, by setting.
    """

    users: pd.Index
    items: pd.DataFrame
    rows: pd.DataFrame
    given_test: pd.DataFrame | None = None
    split: str = "random"
    notes: tuple[str, ...] = ()
    resolved: dict[str, str] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.items)

    @property
    def has_text(self) -> bool:
        return bool((self.items["text"] != "").any())

    def rows_through(self, part: Part) -> pd.DataFrame:
        """The rows of `part` and of the parts before it."""
        return self.rows[self.rows["part"] <= part]

    def holds(self, pairs: pd.DataFrame) -> np.ndarray:
        """Which of the `user_id` and `item_id` pairs are among the rows."""
        asked = (
            self.users.get_indexer(pairs["user_id"]),
            self.items.index.get_indexer(pairs["item_id"]),
        )
        own = self.rows["user"].to_numpy(np.int64), self.rows["item"].to_numpy()
        # An unknown id is -1, which makes a pair's number negative.
        return np.isin(asked[0] << 32 | asked[1], own[0] << 32 | own[1])

    def matrix(
        self, rows: pd.DataFrame, values: np.ndarray | None = None
    ) -> scipy.sparse.csr_array:
        """`rows` as `[users, items]`, holding `values` or ones."""
        values = np.ones(len(rows)) if values is None else values
        places = rows["user"].to_numpy(), rows["item"].to_numpy()
        return scipy.sparse.csr_array((values.astype(np.float32), places), shape=self.shape)
