"""Ridge regressions of each item on the others, in memory linear in the items.

EASE (Steck, 2019) takes one dense inverse. Here the items are cut into groups that lie close
together. Each group is solved exactly together with the items most tied to it, and each item keeps
its largest weights.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from threadpoolctl import threadpool_limits

from belightrec_tf.hybrid.inverse import last_rows_of_inverse
from belightrec_tf.runtime.progress import progress_bar
from belightrec_tf.runtime.sharing import across_workers, chiefs

SMALLEST, LARGEST = 1536, 3072
"""Of a neighbourhood. A catalogue that fits in the largest is solved whole."""
GROUPS_IN_A_NEIGHBOURHOOD = 3
SCATTERED_GROUPS = 8
"""Items from all over the catalogue share few ties, so fewer go into one neighbourhood."""
POWER_ITERATIONS = 12
ALWAYS_FITTED = 4096
"""An update fits about this many items again however little has changed, so a small shop's all."""
MOST_STALE = 0.005
"""The share of the rows that the weights may be behind after an update."""


@dataclass(frozen=True)
class ItemWeights:
    """Row j of `targets`, `[items, k]`, is what item j speaks for. `weights` has one per fit."""

    targets: np.ndarray
    weights: np.ndarray

    def halved(self) -> Self:
        """With float16 weights, which are exact enough to keep. Sums must be made in float32."""
        return replace(self, weights=self.weights.astype(np.float16))


@dataclass(frozen=True)
class Regression(ItemWeights):
    """With what it takes to fit some of the items again.

    Attributes:
        diagonal: `[fits, items]`: that of the inverse.
        counts: `[items]`: each item's number of rows when its weights were fitted.
    """

    diagonal: np.ndarray
    counts: np.ndarray

    @classmethod
    def blank(cls, fits: int, items: int, k: int) -> "Regression":
        targets = np.repeat(np.arange(items, dtype=np.int32)[:, None], k, axis=1)
        weights, diagonal = np.zeros((fits, items, k), np.float32), np.ones((fits, items))
        return cls(targets, weights, diagonal.astype(np.float32), np.zeros(items, np.float32))

    def moved(self, places: np.ndarray, items: int) -> "Regression":
        """A copy for a catalogue of more `items`, in which these have their `places`."""
        moved = self.blank(len(self.weights), items, self.targets.shape[1])
        moved.targets[places] = places.astype(np.int32)[self.targets]
        moved.weights[:, places], moved.diagonal[:, places] = self.weights, self.diagonal
        moved.counts[places] = self.counts
        return moved


class Problem(NamedTuple):
    """What to regress.

    Attributes:
        counts: `[items]`: each item's number of rows. One without any is left out.
        layout: `[items, any]`: vectors in which items that belong together lie close.
        ties: From a group to how strongly each item is tied to it.
        gram: From some items to their Gram matrix.
        ridges: `[fits, items]`.
        room: How many items a neighbourhood needs.
    """

    counts: np.ndarray
    layout: np.ndarray
    ties: Callable[[np.ndarray], np.ndarray]
    gram: Callable[[np.ndarray], np.ndarray]
    ridges: np.ndarray
    room: float = math.inf


def regress(
    problem: Problem, k: int, earlier: Regression | None = None, only: np.ndarray | None = None
) -> Regression:
    """With P the inverse of the ridged Gram matrix, item j's weight for item i is -P_ji / P_ii.

    `earlier` is written over: for `only` these items, or else in the groups that changed most.
    """
    (fits, items), counts = problem.ridges.shape, problem.counts
    present, k = np.flatnonzero(counts), min(k, items)
    size = int(np.clip(problem.room, SMALLEST, LARGEST))
    if only is not None:
        groups = _groups(only, problem.layout, size // SCATTERED_GROUPS)
    elif len(present) <= LARGEST:
        size, groups = LARGEST, _groups(present, problem.layout, LARGEST)
    else:
        groups = chiefs(*_groups(present, problem.layout, size // GROUPS_IN_A_NEIGHBOURHOOD))
    if earlier is not None and only is None:
        stale = _stalest(groups, earlier, counts)
        earlier, groups = (earlier, stale) if len(stale) < len(groups) else (None, groups)
    found = earlier or Regression.blank(fits, items, k)
    k = found.targets.shape[1]

    def solve(group: np.ndarray) -> tuple[np.ndarray, ...]:
        strength = problem.ties(group)
        strength[group] = 0
        around, room = np.flatnonzero(strength > 0), size - len(group)
        if len(around) > room:
            around = around[np.argpartition(-strength[around], room)[:room]]
        block = np.concatenate([around, group])
        own = np.arange(len(group)), np.arange(len(block) - len(group), len(block))
        matrix, ridges = problem.gram(block), problem.ridges[:, block]
        rows = np.stack([last_rows_of_inverse(matrix, ridge, len(group)) for ridge in ridges])
        diagonal, rows[:, *own] = rows[:, *own], 0
        kept = min(k, len(block))
        largest = np.argpartition(-np.abs(rows[0]), kept - 1, axis=1)[:, :kept]
        weights = -np.take_along_axis(rows, largest[None], axis=2)
        return block[largest].astype(np.int32), weights, diagonal

    total = sum(map(len, groups))
    with threadpool_limits(1), progress_bar("Item-item weights", total, "item") as bar:
        solved = zip(groups, across_workers(solve, groups), strict=True)
        for group, (targets, weights, diagonal) in solved:
            found.targets[group, : targets.shape[1]] = targets
            found.weights[:, group] = np.pad(weights, [(0, 0), (0, 0), (0, k - targets.shape[1])])
            found.diagonal[:, group], found.counts[group] = diagonal, counts[group]
            bar.update(len(group))
    # An item that awaits its first fit has no diagonal yet, and so nothing speaks for it.
    inverse = (found.counts > 0) / found.diagonal
    for group in groups:
        found.weights[:, group] *= inverse[:, found.targets[group]]
    return found


def _stalest(groups: list[np.ndarray], earlier: Regression, counts: np.ndarray) -> list[np.ndarray]:
    """The groups that have changed most, until those that are left are little behind."""
    behind = np.abs(counts - earlier.counts)
    chosen: list[np.ndarray] = []
    left, allowed = behind.sum(), MOST_STALE * counts.sum()
    for group in sorted(groups, key=lambda group: -(behind[group] / counts[group]).sum()):
        if left > allowed or sum(map(len, chosen)) < ALWAYS_FITTED:
            chosen.append(group)
            left -= behind[group].sum()
    return chosen


def _groups(items: np.ndarray, vectors: np.ndarray, size: int) -> list[np.ndarray]:
    """`items` in groups of `size` at most, by repeated cuts across their widest direction."""
    scales = 1 / np.sqrt(np.einsum("iw,iw->i", vectors, vectors)).clip(1e-12)[:, None]

    def cut(part: np.ndarray, count: int) -> Iterator[np.ndarray]:
        if count == 1:
            yield part
            return
        points = vectors[part] * scales[part]
        points -= points.mean(axis=0)
        direction = points[0]
        for _ in range(POWER_ITERATIONS):
            direction = points.T @ (points @ direction)
            direction /= max(np.linalg.norm(direction), 1e-30)
        order = np.argsort(points @ direction, kind="stable")
        middle = len(part) * (count // 2) // count
        yield from cut(part[order[:middle]], count // 2)
        yield from cut(part[order[middle:]], count - count // 2)

    with threadpool_limits(1):
        return list(cut(items, -(-len(items) // size))) if len(items) else []
