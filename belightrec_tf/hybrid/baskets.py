"""What goes with the items in a cart, from orders or else from visits."""

import dataclasses
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse

from belightrec_tf.data.log import Log
from belightrec_tf.data.meaning import Says
from belightrec_tf.evaluation.held_out import HeldOut
from belightrec_tf.hybrid.blend import choose_blend
from belightrec_tf.hybrid.blocks import Block, text_block
from belightrec_tf.hybrid.item_weights import ease
from belightrec_tf.hybrid.mixer import Mixer
from belightrec_tf.hybrid.neighbourhoods import ItemWeights, Regression
from belightrec_tf.hybrid.signals import Blend
from belightrec_tf.scoring.histories import Histories
from belightrec_tf.scoring.query import Seen
from belightrec_tf.scoring.tables import ScoreTables

RIDGE, KEPT = 30.0, 128
SIZE_EXPONENT, SPAN = 0.3, 0.3
"""An order counts by its size to minus the first, and by exp(-age / the second)."""
CARTS, LARGEST_CART = 2500, 3


class Orders(NamedTuple):
    """Those of two items or more: `items` is `[orders, items]`, and `ages` is `[orders]`."""

    items: scipy.sparse.csr_array
    ages: np.ndarray

    @classmethod
    def of(cls, log: Log) -> "Orders":
        events, codes = log.events, log.events["order"].cat.codes.to_numpy(np.int64)
        named = (events["order"] != "").to_numpy(bool)
        kept = (log.says == Says.TARGET) & (named | (log.timed & events["time"].notna().to_numpy()))
        # Some shops number each customer's orders from one.
        own = events["user"].to_numpy(np.int64) << 32 | codes
        orders = pd.factorize(np.where(named, own, -1 - log.visits)[kept])[0]
        entries = np.ones(len(orders), np.float32), (orders, events["item"].to_numpy()[kept])
        shape = orders.max(initial=-1) + 1, log.shape[1]
        items, ages = scipy.sparse.csr_array(entries, shape).sign(), np.zeros(shape[0])
        ages[orders] = log.ages[kept] * log.timed
        several = np.diff(items.indptr) > 1
        return cls(items[several], ages[several])


def order_weights(orders: Orders, vectors: np.ndarray, earlier: Regression | None) -> Regression:
    weights = np.diff(orders.items.indptr) ** -SIZE_EXPONENT * np.exp(-orders.ages / SPAN)
    return ease(orders.items, weights, np.full((1, len(vectors)), RIDGE), vectors, KEPT, earlier)


def basket_mixer(
    log: Log,
    orders: Orders,
    graph: ScoreTables,
    fitted: Regression,
    by_users: ItemWeights,
    text: ItemWeights | None,
) -> Mixer:
    """`graph` has BeLightRec's vectors and R as its only trace. `fitted` is `order_weights`."""
    kept = min(KEPT, by_users.targets.shape[1])
    strongest = np.argpartition(-np.abs(by_users.weights[1]), kept - 1, axis=1)[:, :kept]
    targets, smooth = (
        np.take_along_axis(part, strongest, axis=1)
        for part in (by_users.targets, by_users.weights[1])
    )
    blocks = {"ease": Block.of(fitted, "ease"), "users": Block(targets, {"ease_smooth": smooth})}
    if text is not None:
        blocks["text"] = text_block(fitted, text)
    carts, _ = _carts(orders)
    return Mixer(log, _with_carts(graph, carts), ["all", "all, scaled"], blocks)


def choose_basket_blend(mixer: Mixer, valid: Log, with_cold: bool) -> Blend:
    """Fitted on the orders of `valid`, each cut into a cart and the rest."""
    carts, rest = _carts(Orders.of(valid))
    if carts.shape[0]:
        mixer.graph = _with_carts(mixer.graph, carts)
    return choose_blend(mixer, {Seen.HIDE: HeldOut.of_matrix(rest)}, with_cold)


def _carts(orders: Orders) -> tuple[scipy.sparse.csr_array, scipy.sparse.csr_array]:
    """Of some orders, one to LARGEST_CART items at random, and their other items."""
    random = np.random.default_rng(0)
    chosen = orders.items[random.permutation(len(orders.ages))[:CARTS]]
    lengths, rows = np.diff(chosen.indptr), chosen.tocoo().row
    sizes = np.minimum(random.integers(1, LARGEST_CART + 1, len(lengths)), lengths - 1)
    shuffled = chosen.indices[np.argsort(rows + random.random(len(rows)))]
    inside = np.arange(len(rows)) - chosen.indptr[rows] < sizes[rows]
    cart, rest = (
        scipy.sparse.csr_array((chosen.data[side], (rows[side], shuffled[side])), chosen.shape)
        for side in (inside, ~inside)
    )
    return cart, rest


def _with_carts(graph: ScoreTables, carts: scipy.sparse.csr_array) -> ScoreTables:
    vectors = graph.history_vectors(carts).astype(np.float32)
    return dataclasses.replace(graph, user_vectors=vectors, histories=Histories.of_matrix(carts))
