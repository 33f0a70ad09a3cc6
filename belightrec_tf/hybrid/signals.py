"""The signals that `hybrid` adds up, each declared once in `SIGNALS`."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from belightrec_tf.data.log import Log
from belightrec_tf.data.meaning import Says
from belightrec_tf.hybrid.blocks import repeat_rates


@dataclass(frozen=True)
class ItemSignal:
    """A term for the item alone. `values` gives `[items]`, or None if the log lacks its needs.

    `usual` is the weight that a fit starts from and is pulled back to, per unit of spread.
    """

    usual: float
    values: Callable[[Log], np.ndarray | None]
    recent: bool = False


@dataclass(frozen=True)
class GraphSignal:
    """BeLightRec's score, times `values` of the listed item's popularity."""

    usual: float
    values: Callable[[np.ndarray], np.ndarray]


class Weights(NamedTuple):
    """Fitted item-item weights, and the popularity of the items at their two ends."""

    fitted: np.ndarray
    source: np.ndarray
    target: np.ndarray


@dataclass(frozen=True)
class PairSignal:
    """A sum over the history, of `values` of the fit that it `reads`, in each block that has it."""

    usual: float
    reads: str
    values: Callable[[Weights], np.ndarray] = lambda weights: weights.fitted
    text: bool = False


def popularity(counts: np.ndarray) -> np.ndarray:
    """The log of each item's number of users, centred on the rows and of unit spread."""
    logs = np.log1p(counts.clip(1))
    logs -= np.average(logs, weights=counts + 1e-9)
    return (logs / max(float(logs.std()), 0.1)).astype(np.float32)


def _popularity(log: Log) -> np.ndarray:
    return popularity(log.interactions.sum(axis=0))


def _recent(span: float, log: Log) -> np.ndarray | None:
    counted = log.takings | (log.says == Says.WEAK)
    return np.log1p(log.by_item(np.exp(-log.ages / span) * counted)) if log.timed else None


def _recent_targets(span: float, log: Log) -> np.ndarray | None:
    counted = np.exp(-log.ages / span) * log.takings
    return np.log1p(log.by_item(counted)) if log.meaning.weak else None


def _mean_rating(log: Log) -> np.ndarray | None:
    ratings = log.events["rating"].to_numpy()
    rated = np.isfinite(ratings) & (ratings != 0) & (log.says != Says.NOTHING)
    if log.meaning.plain or not log.meaning.scale or not rated.any():
        return None
    gaps = np.where(rated, ratings - ratings[rated].mean(), 0) / log.meaning.scale
    return 10 * log.by_item(gaps) / (log.by_item(rated) + 5)


def _root(weights: Weights) -> np.ndarray:
    return np.copysign(np.sqrt(np.abs(weights.fitted)), weights.fitted)


def _from_popular(weights: Weights) -> np.ndarray:
    return weights.fitted * weights.source


def _to_popular(weights: Weights) -> np.ndarray:
    return weights.fitted * weights.target


type Signal = ItemSignal | GraphSignal | PairSignal

SIGNALS: dict[str, Signal] = {
    "graph": GraphSignal(0.9, np.ones_like),
    "graph_to_popular": GraphSignal(0.2, lambda popular: popular),
    "popularity": ItemSignal(0.2, _popularity),
    "popularity_squared": ItemSignal(0.25, lambda log: _popularity(log) ** 2),
    "cold": ItemSignal(0, lambda log: log.interactions.sum(axis=0) == 0),
    "popular_today": ItemSignal(0.1, functools.partial(_recent, 0.005), recent=True),
    "popular_now": ItemSignal(0.45, functools.partial(_recent, 0.02), recent=True),
    "popular_lately": ItemSignal(0.45, functools.partial(_recent, 0.1), recent=True),
    "targets_lately": ItemSignal(0.3, functools.partial(_recent_targets, 0.1), recent=True),
    "targets": ItemSignal(0.1, functools.partial(_recent_targets, 10)),
    "rating": ItemSignal(0.1, _mean_rating),
    "repeat_rate": ItemSignal(
        0, lambda log: 5 * repeat_rates(log) if log.meaning.repeats else None
    ),
    "ease": PairSignal(0.9, "ease"),
    "ease_smooth": PairSignal(0.45, "ease_smooth"),
    "ease_root": PairSignal(-0.2, "ease", _root),
    "ease_from_popular": PairSignal(0.15, "ease", _from_popular),
    "ease_to_popular": PairSignal(-0.3, "ease", _to_popular),
    "text": PairSignal(0.35, "text", text=True),
    "text_from_popular": PairSignal(-0.4, "text", _from_popular, text=True),
    "text_to_popular": PairSignal(0, "text", _to_popular, text=True),
    "ease_and_text": PairSignal(0.65, "ease_and_text", text=True),
    "two_steps": PairSignal(0.1, "two_steps", text=True),
    "two_steps_root": PairSignal(0.1, "two_steps", _root, text=True),
    "follows": PairSignal(0.3, "follows"),
    "follows_root": PairSignal(0.1, "follows", _root),
    "follows_to_popular": PairSignal(0, "follows", _to_popular),
    "precedes": PairSignal(0, "precedes"),
    "precedes_root": PairSignal(0, "precedes", _root),
    "own": PairSignal(1.5, "own"),
    "own_to_popular": PairSignal(0, "own", _to_popular),
    "own_habit": PairSignal(0.2, "habit"),
}

_TASTE = {"all": 0.3, "around_newest": 0.4, "recent_rows": 0.3}
_HABIT = {"all": 0.2, "times_taken": 0.3, "recent_visits": 0.5}
USUAL_VIEWS = {
    "ease": _TASTE,
    "text": _TASTE,
    "two_steps": _TASTE,
    "order": {"last_rows": 0.6, "recent_rows": 0.4},
    "own": _HABIT,
    "habit": _HABIT,
}
"""How each block reads a history before a fit. Those views that a log has share the whole."""


@dataclass(frozen=True)
class Blend:
    """The weight of each signal, and for each block and for "graph" that of each view.

    `cold_share` is the most of the list places that go to items without interactions.
    """

    weights: Mapping[str, float]
    views: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    cold_share: float = 1.0

    @property
    def view_names(self) -> set[str]:
        return {name for views in self.views.values() for name in views}

    def described(self) -> dict[str, Mapping]:
        """Its part of `metrics["chosen"]`."""
        return {"blend": dict(self.weights), "views": self.views}

    def without_text(self) -> "Blend":
        kept = {name: weight for name, weight in self.weights.items() if not reads_text(name)}
        return Blend(kept, self.views, self.cold_share)


def reads_text(name: str) -> bool:
    return isinstance(signal := SIGNALS[name], PairSignal) and signal.text
