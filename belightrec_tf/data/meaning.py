"""What a log's kinds of event and its ratings mean. Training settles it, and updates keep it."""

import enum
import math
import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from belightrec_tf.config import Config
from belightrec_tf.errors import InputError
from belightrec_tf.tables.headers import name_key
from belightrec_tf.tables.sheet import listed
from belightrec_tf.tables.times import are_counts

DAY = 86_400.0
BOTTOM_OF_SCALE = 0.4
"""A rating of this share of the scale's top, or less, is a dislike: 2 of 5, or 4 of 10."""
STRAY_SHARE = 0.005
"""Ratings past a scale that holds all but this share of them are slips."""
LEAST_RATINGS = 20
LEAST_TARGET_SHARE = 0.01
"""Of kinds with unknown names the rarest is the strongest, unless it is rarer than this."""

DISLIKE, RETURN, PURCHASE = -2, -1, 6
_STRENGTHS = (
    (DISLIKE, "(dis|not)lik|thumbs?down|downvot|notinterested|^(hide|hidden|block(ed)?|hated?)$"),
    (2, "^click|click(ed)?$"),
    (1, "^view|(?<!re)view(ed)?$"),
    (PURCHASE, "partiallyre"),
    (0, "partialre"),
    (RETURN, "return(?!ing)|refund|cancel|chargeback"),
    (0, "remov|^un(lik|fav|sav)|skip|impression|exposure|abandon|fail"),
    (
        PURCHASE,
        "purchas|buy|bought|transaction|conversion|placeorder|placedorder|borrow"
        "|(order|checkout)(ed|complete|placed)|^(orders?|sales?|sold|paid|pay|booking|loan|rent"
        "|completed?|delivered|shipped|fulfilled|invoiced|processing|pending|onhold)$",
    ),
    (5, "checkout|paymentinfo|shippinginfo"),
    (4, "cart|basket|bag"),
    (3, "fav|wish|like|love|save|bookmark|collect|^(star|rat(e|ing))|^review|thumbs?up|upvot"),
    (2, "click|select"),
    (1, "view|^pv$|detail|open|brows|visit|search"),
)
"""The first pattern that a kind's name holds gives its place among the kinds."""
_VOID = "cancel|refunded|returned"
"""An order's status, where a shop's export has one row for each line of an order."""


class Says(enum.IntEnum):
    """What an event says of its item. One that a later event has overruled says NOTHING."""

    TARGET = 0
    WEAK = 1
    NO = 2
    RETURN = 3
    NOTHING = 4


@dataclass(frozen=True)
class Meaning:
    """How to read the events of one log.

    Attributes:
        plain: The paper's reading, in which kinds and quantities are passed over.
        targets: The kinds of event that the lists predict.
        weak: The other kinds that show interest, the commonest first.
        scale: The top of the ratings' scale, or None if the column holds no opinions.
        dislikes: Ratings from the first number up to, and without, the second say no.
        day: A day in the unit of the times, which is 1 where they only count.
        repeats: Whether users take items again often enough to list seen items.
    """

    plain: bool = True
    targets: tuple[str, ...] = ()
    weak: tuple[str, ...] = ()
    scale: float | None = None
    dislikes: tuple[float, float] | None = None
    day: float = DAY
    repeats: bool = False

    @classmethod
    def of(cls, events: pd.DataFrame, config: Config) -> "Meaning":
        """All but `repeats`, which depends on the rest."""
        plain = config.plain_reading
        scale, dislikes = _scale_of(events["rating"].to_numpy())
        if config.min_rating is not None or plain:
            dislikes = None if config.min_rating is None else (-math.inf, config.min_rating)
        counts = events["kind"].value_counts().drop("", errors="ignore")
        counts = counts[counts > 0].sort_index().sort_values(ascending=False, kind="stable")
        targets: tuple[str, ...] = ()
        weak: tuple[str, ...] = ()
        if config.target_events or not plain:
            targets = _chosen_targets(counts, config) or _strongest(counts)
            weak = tuple(k for k in counts.index if k not in targets and (strength(k) or 0) >= 0)
        day = 1.0 if are_counts(events["time"].to_numpy()) else DAY
        return cls(plain and not config.target_events, targets, weak, scale, dislikes, day)

    def with_first_ratings(self, ratings: np.ndarray) -> "Meaning":
        """For a log that had too few ratings to show a scale, and may have enough now."""
        if self.plain or self.dislikes or np.isfinite(ratings).sum() < LEAST_RATINGS:
            return self
        scale, dislikes = _scale_of(ratings)
        return replace(self, scale=scale, dislikes=dislikes)

    @property
    def verb(self) -> str:
        return "bought" if PURCHASE in map(strength, self.targets) else "taken"

    def says(self, events: pd.DataFrame) -> np.ndarray:
        """What each event says when it is read alone."""
        says = np.zeros(len(events), np.int8)
        if not self.plain:
            codes, kinds = pd.factorize(events["kind"])
            says = np.array([self.kind_says(kind) for kind in kinds], np.int8)[codes]
            says[(events["quantity"].to_numpy() < 0) & (says == Says.TARGET)] = Says.RETURN
        if self.dislikes is not None:
            ratings, (low, high) = events["rating"].to_numpy(), map(np.float32, self.dislikes)
            says[(ratings >= low) & (ratings < high)] = Says.NO
        return says

    def only_rates(self, events: pd.DataFrame) -> np.ndarray:
        """Which events are opinions and no more, so that a later one replaces them."""
        if self.scale is None:
            return np.zeros(len(events), bool)
        codes, kinds = pd.factorize(events["kind"])
        bought = np.array([strength(kind) == PURCHASE for kind in kinds], bool)[codes]
        unordered = (events["order"] == "").to_numpy(bool) & events["quantity"].isna().to_numpy()
        return events["rating"].notna().to_numpy() & unordered & ~bought

    def void_orders(self, events: pd.DataFrame) -> np.ndarray:
        """Which events are an order that came to nothing, and so take no other order back."""
        codes, kinds = pd.factorize(events["kind"])
        void = np.array([bool(re.search(_VOID, kind)) for kind in kinds], bool)[codes]
        void &= (events["order"] != "").to_numpy(bool) & ~(events["quantity"].to_numpy() < 0)
        if void.any():
            lines = pd.MultiIndex.from_frame(events[["user", "item", "order"]])
            void[void] = ~lines[void].isin(lines[self.says(events) == Says.TARGET])
        return void

    def kind_says(self, kind: str) -> Says:
        if kind in self.weak:
            return Says.WEAK
        if kind in ("", *self.targets):
            return Says.TARGET
        place = strength(kind)
        if place in (DISLIKE, RETURN):
            return Says.NO if place == DISLIKE else Says.RETURN
        # A kind that training never met.
        if place is None:
            return Says.WEAK if self.targets else Says.TARGET
        wanted = min((strength(target) or PURCHASE for target in self.targets), default=PURCHASE)
        return Says.TARGET if place >= wanted else Says.WEAK


def strength(kind: str) -> int | None:
    """The place of a kind of event among the usual ones, or None for an unknown name.

    >>> strength("Add to cart") < strength("purchase"), strength("type 7")
    (True, None)
    """
    key = name_key(kind)
    return next((place for place, names in _STRENGTHS if re.search(names, key)), None)


def _chosen_targets(counts: pd.Series, config: Config) -> tuple[str, ...]:
    wanted = tuple(kind.lower() for kind in config.target_events)
    if absent := [kind for kind in wanted if kind not in counts]:
        raise InputError(
            f"--target_events names {listed(absent)}, but the log's kinds of event are"
            f" {listed(counts.index, 20) or 'unknown. Set --event_column'}."
        )
    return wanted


def _strongest(counts: pd.Series) -> tuple[str, ...]:
    """`counts` has the commonest kind first."""
    places = {kind: strength(kind) for kind in counts.index}
    best = max((place for place in places.values() if place is not None), default=0)
    if best == PURCHASE or None not in places.values():
        return tuple(kind for kind, place in places.items() if place == max(best, 0))
    strong = counts[[place is None or place > 2 for place in places.values()]]
    usual = strong[strong >= LEAST_TARGET_SHARE * counts.sum()]
    return (usual.index[-1] if len(usual) else strong.index[0],)


def _scale_of(ratings: np.ndarray) -> tuple[float | None, tuple[float, float] | None]:
    """The top of the scale and the ratings that are dislikes. Counts and constants have neither."""
    values, counts = np.unique(_without_strays(ratings[np.isfinite(ratings)]), return_counts=True)
    if len(values) < 2:
        return None, None
    most = float(values[-1])
    if values.tolist() == [0, 1]:
        return 1.0, (-math.inf, 0.5)
    # Beside stars, 0 and -1 stand for "gave no stars".
    if values[0] < 0 and (most <= 1 or (values[values < 0] != -1).any()):
        return max(most, -float(values[0])), (-math.inf, 0.0)
    values, counts = values[values > 0], counts[values > 0]
    if not 1 < most <= 100:
        return None, None
    # Among few ratings, a highest of 7 may well be one of 10.
    tops = [most] if most <= 3 else [5, 7, 10] if counts.sum() > 100 and most != 6 else [5, 10]
    top = float(next(each for each in (*tops, 20, 100) if most <= each))
    line = BOTTOM_OF_SCALE * top
    mostly_low = counts[values <= line].sum() > counts.sum() / 2
    falls_from_one = len(values) > 2 and counts[0] > counts[1:].max()
    if mostly_low and (falls_from_one or top > 10):
        return None, None
    return top, (1e-6, line + 1e-4)


def _without_strays(ratings: np.ndarray) -> np.ndarray:
    """A 10 among stars, or a -99 for "unknown", must not move the scale."""
    if not len(given := ratings[ratings > 0]):
        return ratings
    usual, high = np.quantile(given, [0.5, 1 - STRAY_SHARE], method="higher")
    top = next((each for each in (1, 5, 10, 100) if high <= each), math.inf)
    if usual <= BOTTOM_OF_SCALE * top:  # Counts have a long tail by nature.
        return ratings
    return ratings[np.abs(ratings) <= top]
