"""The one filter stage: from every product's score to the lists that may be shown.

A product's score is in the column of its lead. With the tables of `variant_arrays` among those
held, a list names an eligible variant of each product, and without them the lead.
"""

import tensorflow as tf

from belightrec_tf.data.log import Standing
from belightrec_tf.scoring.caps import within_caps
from belightrec_tf.scoring.eligibility import (
    Candidates,
    candidates,
    entries_of,
    firsts,
    keys_of,
    open_items,
    open_products,
    sets_of,
    with_labels,
)
from belightrec_tf.scoring.query import NONE, Entries, Held, Query, Seen
from belightrec_tf.tensors.spans import marked, sums
from belightrec_tf.tensors.top_k import top_k

HIDDEN = -1e30
"""Added to the score of an item that must not be listed. It is finite, and so are its sums."""
SPARE = 8
"""Under caps, a round looks at twice a list's length and this many more products."""

type Ranked = tuple[tf.Tensor, tf.Tensor]
"""Items and their scores."""


def best_eligible(
    held: Held, scores: tf.Tensor, query: Query, history: Entries, standing: tf.Tensor
) -> Ranked:
    """The items and scores of each row's list, exactly `query.k` wide.

    `scores` is `[rows, columns]`, with `held["barred"]` added: a product does that for nothing.
    `history` holds leads, and `standing` is that of each of its entries.
    """
    rows = tf.range(tf.shape(scores)[0])
    if query.seen is Seen.ONLY:
        taken = Entries(*marked(standing == int(Standing.SEEN), *history))
        scores = _keep_only(scores, taken, rows)
    else:
        least = Standing.SEEN if query.seen is Seen.HIDE else Standing.DISLIKED
        scores = _hide(scores, Entries(*marked(standing >= int(least), *history)))
    if (opened := open_items(held, query)) is not None:
        scores += _of_rows((1 - open_products(held, opened)) * HIDDEN, query.where_of)
    if query.allow is not None:
        allowed = _products(held, query, opened, query.allow, eligible=True)
        scores = _keep_only(scores, allowed, *marked(query.limited, rows))
    if query.deny is not None:
        scores = _hide(scores, _products(held, query, opened, query.deny, eligible=False))
    if query.at_most is not None:
        return _capped(held, scores, query, opened)

    values, items = top_k(scores, query.k)
    if "leads" in held:
        found = _candidates(held, query, opened, rows, (items, values))
        items = _shown(found, firsts(found, found.slots >= 0, tf.size(items)), tf.shape(items))
    listed = values > HIDDEN / 2
    padding = [[0, 0], [0, query.k - tf.shape(items)[1]]]
    items = tf.pad(tf.where(listed, items, NONE), padding, constant_values=NONE)
    return items, tf.pad(tf.where(listed, values, 0.0), padding)


def _capped(held: Held, scores: tf.Tensor, query: Query, opened: tf.Tensor | None) -> Ranked:
    """Lists that are short after a round go on without the products that can no longer enter."""
    shape = tf.shape(scores)[0], query.k
    size = shape[0] * query.k

    def one_round(rows: tf.Tensor, scores: tf.Tensor, *lists: tf.Tensor) -> tuple[tf.Tensor, ...]:
        values, products = top_k(scores, 2 * query.k + SPARE)
        count, width = tf.unstack(tf.shape(products), num=2)
        found = _candidates(held, query, opened, rows, (products, values))
        capped = within_caps(held, found, query.at_most, count, width)
        items = _shown(found, capped.kept, [count, width])
        kept = items >= 0
        ranks = tf.cumsum(tf.cast(kept, tf.int32), axis=1)
        short = (tf.reduce_max(ranks, axis=1) < query.k) & (tf.reduce_min(values, 1) > HIDDEN / 2)
        short &= width < tf.shape(scores)[1]
        listed = kept & (ranks <= query.k) & ~short[:, None]
        cells = tf.where(listed, rows[:, None] * query.k + ranks - 1, size)
        done = lists[0] + sums(cells, items + 1, size), lists[1] + sums(cells, values, size)

        def narrowed() -> tuple[tf.Tensor, tf.Tensor]:
            left, own, tried, stay = marked(
                short, rows, scores, products, tf.where(kept, values, HIDDEN)
            )
            places = tf.gather(tf.cumsum(tf.cast(short, tf.int32), exclusive=True), capped.lists)
            places, labels = marked(tf.gather(short, capped.lists), places, capped.labels)
            free = tf.maximum(1 - with_labels(held, places, labels, labels + 1, tf.size(left)), 0)
            if opened is not None:
                free *= _of_rows(opened, None if query.where_of is None else sets_of(query, left))
            own += (1 - open_products(held, free)) * HIDDEN
            lines = tf.broadcast_to(tf.range(tf.size(left))[:, None], tf.shape(tried))
            return left, tf.tensor_scatter_nd_update(own, tf.stack([lines, tried], axis=2), stay)

        return *tf.cond(tf.reduce_any(short), narrowed, lambda: (rows[:0], scores[:0])), *done

    _, _, items, values = tf.while_loop(
        lambda rows, *_: tf.size(rows) * query.k > 0,
        one_round,
        (tf.range(shape[0]), scores, tf.fill([size], NONE), tf.zeros([size])),
        shape_invariants=tuple(tf.TensorShape([None] * rank) for rank in (1, 2, 1, 1)),
    )
    return tf.reshape(items, shape), tf.reshape(values, shape)


def _products(
    held: Held, query: Query, opened: tf.Tensor | None, entries: Entries, eligible: bool
) -> Entries:
    """The products of `entries` that have an `eligible` variant, or those that have none."""
    if "leads" not in held:
        return entries

    def products() -> Entries:
        leads = Entries(entries.rows, tf.gather(held["leads"], entries.items))
        leads = entries_of(tf.unique(keys_of(leads)).y)
        slots = candidates(held, query, opened, leads).slots
        some = sums(slots, tf.ones_like(slots), tf.size(leads.rows)) > 0
        return Entries(*marked(tf.equal(some, eligible), *leads))

    return tf.cond(tf.size(entries.rows) > 0, products, lambda: entries)


def _candidates(
    held: Held, query: Query, opened: tf.Tensor | None, rows: tf.Tensor, best: Ranked
) -> Candidates:
    """Those of the `best` products of some `rows`. A slot is a place in the flattened products."""
    products, values = (tf.reshape(each, [-1]) for each in best)
    slots, products = marked(values > HIDDEN / 2, tf.range(tf.size(products)), products)
    owners = tf.gather(rows, slots // tf.maximum(tf.shape(best[0])[1], 1))
    found = candidates(held, query, opened, Entries(owners, products))
    return found._replace(slots=tf.gather(slots, found.slots))


def _shown(found: Candidates, kept: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    """The item that is `kept` in each slot, or NONE."""
    items = sums(found.slots, tf.where(kept, found.items + 1, 0), tf.reduce_prod(shape))
    return tf.reshape(items - 1, shape)


def _of_rows(by_set: tf.Tensor, sets: tf.Tensor | None) -> tf.Tensor:
    """One set's row is left to be broadcast."""
    if sets is None:
        return by_set
    return tf.gather(by_set, sets[: tf.where(tf.shape(by_set)[0] > 1, tf.size(sets), 1)])


def _keep_only(scores: tf.Tensor, entries: Entries, rows: tf.Tensor) -> tf.Tensor:
    """Hides all else in these `rows`. It works in place, so the others cost nothing."""
    shape = tf.shape(scores)
    cells = entries.rows * shape[1] + entries.items
    kept = tf.gather(tf.reshape(scores, [-1, 1]), cells)
    with tf.control_dependencies([kept]):
        hidden = tf.fill([tf.size(rows), shape[1]], HIDDEN)
        scores = tf.reshape(tf.raw_ops.InplaceUpdate(x=scores, i=rows, v=hidden), [-1, 1])
    return tf.reshape(tf.raw_ops.InplaceUpdate(x=scores, i=cells, v=kept), shape)


def _hide(scores: tf.Tensor, entries: Entries) -> tf.Tensor:
    """Works in place, since a scatter copies `scores`."""
    shape = tf.shape(scores)
    cells = entries.rows * shape[1] + entries.items
    hidden = tf.raw_ops.InplaceAdd(
        x=tf.reshape(scores, [-1, 1]), i=cells, v=tf.fill([tf.size(cells), 1], HIDDEN)
    )
    return tf.reshape(hidden, shape)
