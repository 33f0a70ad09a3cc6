"""The event log and the items with their ids numbered: what the rest of the package works on."""

import enum
import functools
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from belightrec_tf.data.log import Log, spans_time
from belightrec_tf.data.meaning import Meaning
from belightrec_tf.data.products import leads_of


class Part(enum.IntEnum):
    """Which side of the split an event is on."""

    TRAIN = 0
    VALID = 1
    TEST = 2


@dataclass(frozen=True)
class Dataset:
    """Users and items are numbered by their place in `users` and `items`, sorted by id.

    A product with variants is learned, scored and measured as one item, its lead. A `Log` has that
    in place of each variant, while `events` has the item that was taken.

    Attributes:
        users: The user ids.
        items: Indexed by item id, with `title` and `text` ("" when absent) and `available`.
        events: By user, oldest first: `user` and `item` (int32), `time` (seconds), `rating` and
            `quantity` (NaN when unknown), `kind` and `order` (categories, "" when unknown), and
            `part` (int8).
        meaning: How to read the events.
        given_test: `user_id` and `item_id` of the positives of a test table of its own. They add
            no user or item, and are never trained on.
        split: "random", "time", "last" or "given": how the validation rows were chosen.
        ordered: Whether a user's events have an order, from their times or from the file.
        notes: Sentences on what was read and dropped. They name no user.
        resolved: The columns and the order of dates that the tables turned out to have, by setting.
        removed: For each removed user, by a hash of their id, the time up to which rows stay out.
        content: The user's own vectors, `[items, any]` float32; 0 for an item that has none.
    """

    users: pd.Index
    items: pd.DataFrame
    events: pd.DataFrame
    meaning: Meaning = Meaning()
    given_test: pd.DataFrame | None = None
    split: str = "random"
    ordered: bool = False
    notes: tuple[str, ...] = ()
    resolved: dict[str, str] = field(default_factory=dict)
    removed: dict[str, float] = field(default_factory=dict)
    content: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.items)

    @property
    def has_text(self) -> bool:
        return bool((self.items["text"] != "").any())

    @functools.cached_property
    def timed(self) -> bool:
        return spans_time(self.events)

    @functools.cached_property
    def leads(self) -> np.ndarray:
        """`[items]`: the item that stands for each one's product."""
        return leads_of(self.items)

    @functools.cached_property
    def products(self) -> int:
        return int(np.count_nonzero(np.bincount(self.leads)))

    @property
    def has_variants(self) -> bool:
        return self.products < len(self.items)

    @property
    def has_content(self) -> bool:
        """Whether there is anything to make B of."""
        return self.has_text or self.content is not None

    @property
    def available(self) -> np.ndarray:
        """`[items]`: the leads of the products that are to be had in some variant."""
        return np.bincount(self.leads, self.items["available"].to_numpy(bool), len(self.items)) > 0

    @property
    def texts(self) -> list[str]:
        """Only a lead has its product's text, or its nearest items would be its own variants."""
        return self.items["text"].where(self.leads == np.arange(len(self.items)), "").tolist()

    @functools.cached_property
    def product_content(self) -> np.ndarray | None:
        """As with `texts`, only a lead has its product's: the mean of its variants' vectors."""
        if self.content is None or not self.has_variants:
            return self.content
        sums = np.zeros_like(self.content)
        np.add.at(sums, self.leads, self.content)
        counts = np.bincount(self.leads, self.content.any(axis=1), len(sums))
        return sums / counts.clip(1).astype(np.float32)[:, None]

    def leads_by_id(self, ids: pd.Series | pd.Index) -> np.ndarray:
        """-1 for an unknown id."""
        return np.append(self.leads, -1)[self.items.index.get_indexer(ids)]

    def log(self, through: Part = Part.TEST) -> Log:
        """The events of the part `through` and of the parts before it."""
        earlier = self.events["part"] <= through
        return self.log_of(self.events if earlier.all() else self.events[earlier])

    def log_of(self, events: pd.DataFrame) -> Log:
        if self.has_variants:
            events = events.assign(item=self.leads[events["item"]])
        return Log.of(events, self.meaning, self.shape, self.ordered)

    def events_of(self, log: Log) -> pd.DataFrame:
        """The reverse of `log_of`."""
        events = self.events.loc[log.events.index] if self.has_variants else log.events
        return events.reset_index(drop=True)
