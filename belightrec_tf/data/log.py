"""The event log up to a cut, and what follows from it: R, the seen items, visits and ages."""

import enum
import functools
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse

from belightrec_tf.data.meaning import Meaning, Says


class Standing(enum.IntEnum):
    """How a user stands to an item, once all their events with it are counted."""

    WEAK = 0
    SEEN = 1
    DISLIKED = 2


@dataclass(frozen=True, eq=False)
class Log:
    """Events are by user, oldest first. A pair is a user and an item with an event, sorted.

    Attributes:
        ordered: Whether the order of a user's events means anything.
        says: `[events]`: what each says, in the light of the others of its pair.
        pair: `[events]`: the number of its pair.
        users, items, standing: `[pairs]`.
    """

    events: pd.DataFrame
    meaning: Meaning
    shape: tuple[int, int]
    ordered: bool
    says: np.ndarray
    pair: np.ndarray
    users: np.ndarray
    items: np.ndarray
    standing: np.ndarray

    @classmethod
    def of(
        cls, events: pd.DataFrame, meaning: Meaning, shape: tuple[int, int], ordered: bool = False
    ) -> "Log":
        says = meaning.says(events)
        keys = events["user"].to_numpy(np.int64) << 32 | events["item"].to_numpy()
        amounts = events["quantity"].to_numpy()
        if (returned := says == Says.RETURN).any():  # Of events at one time, a return is last.
            amounts = np.where(returned & meaning.void_orders(events), 0, amounts)
            order = np.lexsort([returned, events["time"].fillna(-np.inf), keys])
        else:
            order = np.argsort(keys, kind="stable")
        first = np.diff(keys[order], prepend=-1) != 0
        pairs, starts = (np.cumsum(first) - 1).astype(np.int32), np.flatnonzero(first)
        amounts, rates = amounts[order], meaning.only_rates(events)[order]
        settled, standing = _settled(says[order], pairs, starts, amounts, rates)
        pair = np.empty_like(pairs)
        says[order], pair[order] = settled, pairs
        users, items = (events[name].to_numpy()[order[starts]] for name in ("user", "item"))
        return cls(events, meaning, shape, ordered, says, pair, users, items, standing)

    @functools.cached_property
    def timed(self) -> bool:
        return spans_time(self.events)

    @functools.cached_property
    def interactions(self) -> scipy.sparse.csr_array:
        """The paper's R: a one for each pair that is not disliked."""
        return self.matrix(self.standing != Standing.DISLIKED)

    @functools.cached_property
    def counts(self) -> np.ndarray:
        """`[events]`: whether it shows interest."""
        return self.says <= Says.WEAK

    @functools.cached_property
    def ages(self) -> np.ndarray:
        """`[events]`: the share of events that came later, which suits a log of any pace."""
        return 1 - self.events["time"].rank(pct=True).fillna(0.5).to_numpy(np.float32)

    @functools.cached_property
    def visits(self) -> np.ndarray:
        """`[events]`: the rising number of its visit, which is one user's events on one day."""
        days = np.nan_to_num(self.events["time"].to_numpy() // self.meaning.day)
        moved = (np.diff(self.events["user"], prepend=-1) != 0) | (np.diff(days, prepend=0) != 0)
        return np.cumsum(moved) - 1

    @functools.cached_property
    def takings(self) -> np.ndarray:
        """`[events]`: whether it is the first target event of its item in its visit."""
        targets = self.says == Says.TARGET
        if len(self.users) < len(targets):
            keys = self.visits[targets] << 32 | self.pair[targets]
            targets[targets] = ~pd.Series(keys).duplicated().to_numpy()
        return targets

    @functools.cached_property
    def times_taken(self) -> np.ndarray:
        """`[pairs]`: on how many days the user took the item."""
        return self.by_pair(self.takings).astype(np.int32)

    @property
    def repeat_share(self) -> float:
        return 1 - np.count_nonzero(self.times_taken) / max(int(self.times_taken.sum()), 1)

    @functools.cached_property
    def newest(self) -> np.ndarray:
        """`[events]`: the place of the same user's last event."""
        users = self.events["user"].to_numpy()
        return (np.cumsum(np.bincount(users, minlength=1)) - 1)[users]

    def by_pair(self, weights: np.ndarray) -> np.ndarray:
        """The sum of the events' `weights` for each pair."""
        return np.bincount(self.pair, weights, len(self.users)).astype(np.float32)

    def by_item(self, weights: np.ndarray) -> np.ndarray:
        return np.bincount(self.events["item"], weights, self.shape[1]).astype(np.float32)

    def matrix(self, values: np.ndarray) -> scipy.sparse.csr_array:
        """`[users, items]`, with those of the pairs' `values` that are not zero."""
        kept = values != 0
        entries = values[kept].astype(np.float32), (self.users[kept], self.items[kept])
        return scipy.sparse.csr_array(entries, shape=self.shape)


def spans_time(events: pd.DataFrame) -> bool:
    return bool(events["time"].min() < events["time"].max())


def _settled(
    says: np.ndarray, pairs: np.ndarray, starts: np.ndarray, amounts: np.ndarray, rates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What events that are sorted by pair say in the end, and each pair's `Standing`."""
    if not len(says):
        return says, says
    if (returned := says == Says.RETURN).any():
        concerned = np.isin(pairs, pairs[returned])
        signs = (says == Says.TARGET).astype(float) - returned
        changes = pd.Series((np.abs(np.nan_to_num(amounts, nan=1)) * signs)[concerned])
        totals = changes.groupby(pairs[concerned]).cumsum()
        # What was bought before the log began may come back too, and leaves no debt.
        kept = (totals - totals.groupby(pairs[concerned]).cummin().clip(upper=0)).to_numpy()
        says[returned] = np.where(kept[returned[concerned]] > 1e-4, Says.NOTHING, Says.NO)

    places = np.arange(len(says))

    def last(marked: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(np.where(marked, places, -1), starts)

    says[rates & (places < last(rates)[pairs])] = Says.NOTHING
    yes, no = last(says == Says.TARGET), last(says == Says.NO)
    standing = np.where(no > yes, Standing.DISLIKED, yes >= 0).astype(np.int8)
    refused = (no > yes)[pairs]
    overruled = np.where(refused, places != no[pairs], places <= no[pairs])
    says[overruled] = Says.NOTHING
    return says, standing
