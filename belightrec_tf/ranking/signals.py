"""The signals that `hybrid` adds up, and their sum as score tables.

Each is a dot product of vectors, a sum of links over the history, or a term for the item alone.
So however they are weighted, the scorer needs one table of each kind.
"""

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from belightrec_tf.data.dataset import Dataset
from belightrec_tf.ranking.links import Links
from belightrec_tf.ranking.reasons import history_batches, paths_into
from belightrec_tf.ranking.tables import ScoreTables
from belightrec_tf.threads import in_threads

RECENT_SPANS = {"popular_now": 0.02, "popular_lately": 0.1}
"""A row's age is the share of rows that came after it. These count rows with exp(-age / span)."""
OLDEST_STRENGTH = 0.2
LEAST_SCALE = 1e-3
TABLE_ROWS = 4096


@dataclass(frozen=True)
class Blend:
    """The weight of each signal, and the age over which a history fades (None for never)."""

    weights: Mapping[str, float]
    fading: float | None = None

    def without_text(self) -> "Blend":
        return Blend({n: w for n, w in self.weights.items() if "text" not in n}, self.fading)


class Signals:
    """`graph` holds BeLightRec's vectors and `rows` what they and the links were made from."""

    def __init__(
        self,
        dataset: Dataset,
        rows: pd.DataFrame,
        graph: ScoreTables,
        taken: Links,
        text: Links | None,
    ) -> None:
        self._dataset, self._rows, self._graph = dataset, rows, graph
        counts = graph.histories.sum(axis=0)
        self.untaken = counts == 0
        fame = np.log1p(counts.clip(1))
        fame -= np.average(fame, weights=counts + 1e-9)
        self._fame = (fame / max(float(fame.std()), 0.1)).astype(np.float32)
        self._item_terms = {
            "fame": self._fame,
            "fame_squared": self._fame**2,
            "untaken": self.untaken,
        }
        self._ages = 1 - rows["time"].rank(pct=True).fillna(0.5).to_numpy()
        self.has_times = bool(rows["time"].nunique() > 1)
        for name, span in RECENT_SPANS.items() if self.has_times else ():
            recent = np.exp(-self._ages / span) * rows["liked"]
            self._item_terms[name] = np.log1p(np.bincount(rows["item"], recent, len(counts)))

        # Each link has the four fits' weights, zero where it is not that fit's.
        self._links = taken.targets if text is None else np.hstack([taken.targets, text.targets])
        self._fits = np.zeros((4, *self._links.shape), np.float32)
        width = taken.targets.shape[1]
        self._fits[:2, :, :width] = taken.weights
        if text is not None:
            for fit, weights in zip(self._fits, _text_fits(taken, text, self.untaken), strict=True):
                fit[:, width:] = weights

    def tables(self, blend: Blend) -> ScoreTables:
        """The blend's score. A signal that it does not name has no weight."""
        graph, histories = self._graph, self._histories(blend.fading)

        def weighted(terms: Mapping[str, np.ndarray]) -> np.ndarray:
            scaled = (np.float32(blend.weights.get(name, 0)) * t for name, t in terms.items())
            return functools.reduce(np.add, scaled)

        link_weights = np.empty(self._links.shape, np.float32)
        for start in range(0, len(link_weights), TABLE_ROWS):
            part = slice(start, start + TABLE_ROWS)
            fame = self._fame[part, None], self._fame[self._links[part]]
            link_weights[part] = weighted(_link_terms(self._fits[:, part], *fame))
        # The scale stays positive, so that the vectors keep their directions.
        scale = weighted(self._vector_scales()).clip(LEAST_SCALE)
        return dataclasses.replace(
            graph.with_histories(histories),
            item_vectors=graph.item_vectors * scale[:, None],
            history_scale=graph.history_scale / scale,
            item_bias=(graph.item_bias + weighted(self._item_terms)).astype(np.float32),
            links=self._links,
            link_weights=link_weights,
        )

    def at(
        self, users: np.ndarray, lists: np.ndarray, fading: float | None
    ) -> dict[str, np.ndarray]:
        """Each signal for the items in each user's list, `[users, k]`."""
        graph, histories = self._graph, self._histories(fading)[users]
        fits = self._fits.reshape(len(self._fits), -1)

        def measure(rows: slice) -> dict[str, np.ndarray]:
            batch, listed = histories[rows], lists[rows]
            dots = (graph.item_vectors[listed] @ graph.user_vectors[users[rows], :, None])[..., 0]
            found = {name: dots * scale[listed] for name, scale in self._vector_scales().items()}
            found |= {name: term[listed] for name, term in self._item_terms.items()}
            paths = paths_into(listed, batch, self._links)
            cells, strengths = paths.row * listed.shape[1] + paths.place, batch.data[paths.entry]
            fame = self._fame[batch.indices[paths.entry]], self._fame[listed.take(cells)]
            for name, term in _link_terms(fits.take(paths.link, axis=1), *fame).items():
                found[name] = np.bincount(cells, term * strengths, listed.size).reshape(
                    listed.shape
                )
            return found

        parts = list(in_threads(measure, history_batches(histories, self._links.shape[1])))
        return {
            name: np.concatenate([p[name] for p in parts], dtype=np.float32) for name in parts[0]
        }

    def some_users(self, most: int) -> np.ndarray:
        """Up to `most` users who liked something, always the same ones."""
        users = np.flatnonzero(self._graph.histories.sum(axis=1))
        return np.random.default_rng(0).permutation(users)[:most]

    def _vector_scales(self) -> dict[str, np.ndarray]:
        return {"graph": np.ones_like(self._fame), "graph_to_famous": self._fame}

    def _histories(self, fading: float | None) -> scipy.sparse.csr_array:
        strengths = self._rows["liked"].to_numpy(np.float32)
        if fading is not None:
            newest = pd.Series(self._ages).groupby(self._rows["user"].to_numpy()).transform("min")
            freshness = np.exp((newest.to_numpy() - self._ages) / fading)
            strengths = strengths * (OLDEST_STRENGTH + (1 - OLDEST_STRENGTH) * freshness)
        return self._dataset.matrix(self._rows, strengths)


def _link_terms(fits: np.ndarray, source: np.ndarray, target: np.ndarray) -> dict[str, np.ndarray]:
    """The signals of links, from their fitted weights and the fame of the items at their ends."""
    sharp, smooth, text, both = fits
    return {
        "taken": sharp,
        "taken_smooth": smooth,
        "taken_root": np.copysign(np.sqrt(np.abs(sharp)), sharp),
        "taken_from_famous": sharp * source,
        "taken_to_famous": sharp * target,
        "text": text,
        "text_from_famous": text * source,
        "text_to_famous": text * target,
        "taken_and_text": both,
    }


def _text_fits(taken: Links, text: Links, untaken: np.ndarray) -> list[Any]:
    """The four fits at the text links, each `[items, k]` or 0.

    An item that nobody took has no weights from interactions, and could not compete without them.
    Its links get those that a text link of their strength usually comes with.
    """
    likeness, observed = text.weights[0].clip(0), _looked_up(taken, text.targets)
    new = untaken[:, None] | untaken[text.targets]
    slope = (observed * likeness).sum() / max(float(np.square(likeness[~new]).sum()), 1e-12)
    expected = new * likeness * max(slope, 0)
    both = np.sqrt((observed + expected).clip(0) * likeness)
    return [expected, 0, text.weights[0], both]


def _looked_up(links: Links, targets: np.ndarray) -> np.ndarray:
    """The weights of the first fit of `links` at `targets`, `[items, k]`; 0 where it has none."""
    found, width = np.empty(targets.shape, np.float32), links.targets.shape[1]
    for start in range(0, len(targets), TABLE_ROWS):
        part = slice(start, start + TABLE_ROWS)
        rows = np.arange(len(targets[part]))
        starts = np.arange(len(rows) + 1) * width
        entries = links.weights[0, part].ravel(), links.targets[part].ravel(), starts
        matrix = scipy.sparse.csr_array(entries, shape=(len(rows), len(targets)))
        places = rows.repeat(targets.shape[1]), targets[part].ravel()
        found[part] = matrix[places].reshape(len(rows), -1)
    return found
