"""The signals on one log: measured on candidates for a fit, or added up into score tables.

However they are weighted, the scorer needs one vector and one bias an item, and one table W.
"""

import dataclasses
from collections.abc import Mapping

import numpy as np
import scipy.sparse

from belightrec_tf.data.log import Log
from belightrec_tf.hybrid.blocks import TABLE_ROWS, Block
from belightrec_tf.hybrid.signals import (
    SIGNALS,
    USUAL_VIEWS,
    Blend,
    GraphSignal,
    ItemSignal,
    PairSignal,
    Weights,
    popularity,
)
from belightrec_tf.runtime.threads import in_threads
from belightrec_tf.scoring.reasons import history_batches, paths_into, views_of
from belightrec_tf.scoring.tables import ScoreTables
from belightrec_tf.tensors.in_place import aligned

LEAST_SCALE = 1e-3
TRAINED = "graph", "trained"
"""Among the views: the user's trained vector, whose weight is always 1."""

type Terms = dict[str, np.ndarray]


class Mixer:
    """`graph` holds BeLightRec's vectors and histories that have the named `views`."""

    def __init__(
        self, log: Log, graph: ScoreTables, views: list[str], blocks: Mapping[str, Block]
    ) -> None:
        self.graph, self.views = graph, views
        counts = log.interactions.sum(axis=0)
        self.cold, self._popularity = counts == 0, popularity(counts)
        parts = [block.targets for block in blocks.values()]
        self._targets = aligned((len(counts), sum(part.shape[1] for part in parts)), np.int32)
        np.concatenate(parts, axis=1, out=self._targets)
        parts = np.hsplit(
            self._targets, np.cumsum([part.shape[1] for part in parts[:-1]], dtype=int)
        )
        self.blocks = {
            n: Block(part, blocks[n].fits) for n, part in zip(blocks, parts, strict=True)
        }
        self._scales, self.item_terms = {}, {}
        for name, signal in SIGNALS.items():
            if isinstance(signal, GraphSignal):
                self._scales[name] = signal.values(self._popularity)
            elif isinstance(signal, ItemSignal) and (values := signal.values(log)) is not None:
                self.item_terms[name] = values.astype(np.float32)

    def usual_views(self) -> dict[str, dict[str, float]]:
        usual = {}
        for block in self.blocks:
            own = {v: w for v, w in USUAL_VIEWS.get(block, {}).items() if v in self.views}
            usual[block] = {v: w / sum(own.values()) for v, w in own.items()} or {"all": 1.0}
        return usual

    def tables(self, blend: Blend) -> ScoreTables:
        """The blend's score. A signal or a view that it does not name has no weight."""
        graph, weights, mixes, at = self.graph, aligned(self._targets.shape, np.float32), [], 0
        for name, block in self.blocks.items():
            width = block.targets.shape[1]
            for start in range(0, len(weights), TABLE_ROWS):
                part = slice(start, start + TABLE_ROWS)
                fits = {fit: values[part] for fit, values in block.fits.items()}
                ends = self._popularity[part, None], self._popularity[block.targets[part]]
                weights[part, at : at + width] = _weighted(blend, _pair_terms(fits, *ends))
            mixes.append(np.repeat(self._mix(blend, name)[:, None], width, axis=1))
            at += width
        bias = _weighted(blend, self.item_terms)
        recent = _weighted(blend, {n: t for n, t in self.item_terms.items() if _is_recent(n)})
        return dataclasses.replace(
            graph,
            item_scale=self._scale(blend),
            item_bias=graph.item_bias + bias,
            trending=2 * (recent - np.median(recent)) > (bias - np.median(bias)).clip(0),
            neighbours=self._targets,
            neighbour_weights=weights,
            neighbour_mix=np.hstack(mixes),
            vector_mix=self._mix(blend, "graph"),
        )

    def signals_at(self, users: np.ndarray, lists: np.ndarray, blend: Blend) -> Terms:
        """Each signal for the items in each user's list, `[users, k]`, under the blend's views."""
        return self._at(users, lists, blend, by_view=False)

    def views_at(
        self, users: np.ndarray, lists: np.ndarray, blend: Blend
    ) -> dict[tuple[str, str], np.ndarray]:
        """The score by block and view, under the blend's weights."""
        return self._at(users, lists, blend, by_view=True)

    def _at(self, users: np.ndarray, lists: np.ndarray, blend: Blend, by_view: bool) -> dict:
        graph, histories, heard = self.graph, self.graph.histories[users], self.graph.heard
        scale, recent_mix = self._scale(blend), self._mix(blend, "graph")

        def measure(rows: slice) -> dict:
            batch, listed, trained = histories[rows], lists[rows], graph.user_vectors[users[rows]]
            viewed, vectors = views_of(graph, batch), graph.item_vectors[listed]
            found: dict = {}
            if by_view:
                scaled = range(len(self.views) // 2, len(self.views))
                own = [trained, *(batch.matrix(viewed[:, v], len(heard)) @ heard for v in scaled)]
                dots = vectors @ np.stack(own, axis=2) * scale[listed, None]
                names = [TRAINED, *(("graph", self.views[v]) for v in scaled)]
                found |= zip(names, np.moveaxis(dots, 2, 0), strict=True)
            else:
                own = trained + batch.matrix(viewed @ recent_mix, len(heard)) @ heard
                dots = (vectors @ own[:, :, None])[..., 0]
                found |= {name: dots * values[listed] for name, values in self._scales.items()}
                found |= {name: values[listed] for name, values in self.item_terms.items()}
            for name, block in self.blocks.items():
                entry, column, cell = paths_into(listed, batch, block.targets)
                places = batch.items[entry].astype(np.int64) * block.targets.shape[1] + column
                fits = {fit: values.take(places) for fit, values in block.fits.items()}
                ends = self._popularity[batch.items[entry]], self._popularity[listed.take(cell)]
                terms = _pair_terms(fits, *ends)
                if by_view:
                    paths = _weighted(blend, terms) + np.zeros(len(cell), np.float32), (cell, entry)
                    totals = scipy.sparse.coo_array(paths, (listed.size, len(viewed))) @ viewed
                    names = [(name, view) for view in self.views]
                    found |= zip(names, totals.T.reshape(-1, *listed.shape), strict=True)
                    continue
                strengths = (viewed @ self._mix(blend, name))[entry]
                for signal, term in terms.items():
                    total = np.bincount(cell, term * strengths, listed.size).reshape(listed.shape)
                    found[signal] = found.get(signal, 0) + total.astype(np.float32)
            return found

        cells = self._targets.shape[1] + len(self.views)
        parts = list(in_threads(measure, history_batches(histories, max(len(heard), 2**15), cells)))
        return {name: np.concatenate([p.pop(name) for p in parts]) for name in list(parts[0])}

    def _mix(self, blend: Blend, block: str) -> np.ndarray:
        own = blend.views.get(block, {})
        return np.array([own.get(view, 0) for view in self.views], np.float32)

    def _scale(self, blend: Blend) -> np.ndarray:
        """It stays positive, so that the vectors keep their directions."""
        return _weighted(blend, self._scales).clip(LEAST_SCALE)


def _weighted(blend: Blend, terms: Terms) -> np.ndarray:
    weighted = (np.float32(blend.weights.get(name, 0)) * term for name, term in terms.items())
    return sum(weighted, np.zeros(1, np.float32))


def _is_recent(name: str) -> bool:
    return isinstance(signal := SIGNALS[name], ItemSignal) and signal.recent


def _pair_terms(fits: Terms, source: np.ndarray, target: np.ndarray) -> Terms:
    fits = {name: values.astype(np.float32, copy=False) for name, values in fits.items()}
    return {
        name: signal.values(Weights(fits[signal.reads], source, target))
        for name, signal in SIGNALS.items()
        if isinstance(signal, PairSignal) and signal.reads in fits
    }
