"""Which items a request's rules leave, and which of a product's variants a list shows."""

from typing import NamedTuple

import tensorflow as tf

from belightrec_tf.scoring.query import Entries, Held, Query, Seen, Where
from belightrec_tf.tensors.spans import marked, places_in, rows_of, spans, sums


class Candidates(NamedTuple):
    """The eligible items of some products. Of one `slot`'s, that of the lowest `turn` is shown."""

    slots: tf.Tensor
    rows: tf.Tensor
    items: tf.Tensor
    turns: tf.Tensor


def open_items(held: Held, query: Query) -> tf.Tensor | None:
    """`[sets, columns]`: 1 for the items that `where` and `permitted` leave, or else 0."""
    parts = [] if query.where is None else [_meeting(held, query.where)]
    if query.permitted is not None:
        spare = tf.size(held["barred"]) - tf.size(query.permitted)
        parts.append(tf.pad(tf.cast(query.permitted, tf.float32), [[0, spare]])[None])
    return parts[0] * parts[1] if len(parts) == 2 else next(iter(parts), None)


def open_products(held: Held, items: tf.Tensor) -> tf.Tensor:
    """From `open_items` to 1 for each lead that has one that is available, or else 0.

    These are numbers because a comparison or a selection takes ten times as long as a product.
    """
    if "leads" not in held:
        return items
    count, columns = tf.unstack(tf.shape(items), num=2)
    cells = held["leads"] + tf.range(count)[:, None] * columns
    found = sums(cells, items * held["stocked"], count * columns)
    return tf.reshape(tf.minimum(found, 1), [count, columns])


def with_labels(
    held: Held, rows: tf.Tensor, first: tf.Tensor, last: tf.Tensor, count: tf.Tensor
) -> tf.Tensor:
    """`[count, columns]`: how many labels an item has of each row's runs from `first` to `last`."""
    starts, columns = held["label_starts"], tf.size(held["barred"])
    runs, places = spans(tf.gather(starts, first), tf.gather(starts, last))
    cells = tf.gather(rows * columns, runs) + tf.gather(held["label_items"], places)
    return tf.reshape(sums(cells, tf.ones_like(cells, tf.float32), count * columns), [-1, columns])


def sets_of(query: Query, rows: tf.Tensor) -> tf.Tensor:
    """The row of `open_items` that holds for each of the query's `rows`."""
    return tf.zeros_like(rows) if query.where_of is None else tf.gather(query.where_of, rows)


def candidates(held: Held, query: Query, opened: tf.Tensor | None, products: Entries) -> Candidates:
    """A slot is a place in `products`. Without variants, each is taken to be eligible."""
    if "leads" not in held:
        slots = tf.range(tf.size(products.rows))
        return Candidates(slots, *products, tf.cast(slots, tf.int64))
    slots, places = rows_of(held["variant_starts"], products.items)
    rows, items = tf.gather(products.rows, slots), tf.gather(held["variants"], places)
    checks = []
    if opened is not None:
        cells = sets_of(query, rows) * tf.size(held["barred"]) + items
        checks.append(tf.gather(tf.reshape(opened, [-1]), cells) > 0)
    if query.allow is not None:
        allowed = _recency(query.allow, Entries(rows, items)) > 0
        checks.append(allowed | ~tf.gather(query.limited, rows))
    if query.deny is not None:
        checks.append(tf.equal(_recency(query.deny, Entries(rows, items)), 0))
    if checks:
        slots, rows, items = marked(tf.reduce_all(checks, axis=0), slots, rows, items)
    turns = tf.range(tf.size(slots, tf.int64))
    if query.seen is not Seen.HIDE:
        recency = _recency(own_variants(held, query), Entries(rows, items))
        turns -= tf.cast(recency, tf.int64) * tf.size(turns, tf.int64)
    return Candidates(slots, rows, items, turns)


def firsts(found: Candidates, among: tf.Tensor, slots: tf.Tensor) -> tf.Tensor:
    """Which candidates are the first of their slot `among` those that are marked."""
    turns = tf.where(among, found.turns, tf.int64.max)
    best = tf.math.unsorted_segment_min(turns, found.slots, slots)
    return tf.equal(found.turns, tf.gather(best, found.slots))


def own_variants(held: Held, query: Query) -> Entries:
    """What each row's user has had, followed by the query's history. It is not sorted by row."""
    rows, places = rows_of(held["own_starts"], query.users + 1)
    parts = [Entries(rows, tf.gather(held["own"], places)), query.history]
    return Entries(*(tf.concat(each, 0) for each in zip(*filter(None, parts), strict=True)))


def keys_of(entries: Entries) -> tf.Tensor:
    return tf.cast(entries.rows, tf.int64) * 2**31 + tf.cast(entries.items, tf.int64)


def entries_of(keys: tf.Tensor) -> Entries:
    return Entries(tf.cast(keys // 2**31, tf.int32), tf.cast(keys % 2**31, tf.int32))


def _recency(among: Entries, entries: Entries) -> tf.Tensor:
    """0 for each of `entries` that is not `among` those, and more the later it is there."""
    keys = tf.unique(tf.reverse(keys_of(among), [0])).y
    places = tf.unique(tf.concat([keys, keys_of(entries)], 0)).idx[tf.size(keys) :]
    return tf.maximum(tf.size(keys) - places, 0)


def _meeting(held: Held, where: Where) -> tf.Tensor:
    values = held["values"]
    base = tf.cast(tf.gather(where.attributes, where.conditions), tf.int64)
    base *= tf.size(values, tf.int64) + 1
    first, last = (
        places_in(held["labels"], base + tf.cast(places_in(values, end, after), tf.int64))
        for end, after in ((where.low, False), (where.high, True))
    )
    # A value that is given many times takes the memory of one.
    keys, same = tf.unique(keys_of(Entries(where.conditions, first)))
    conditions, first = entries_of(keys)
    last = tf.math.unsorted_segment_max(last, same, tf.size(keys))
    met = with_labels(held, conditions, first, last, tf.size(where.sets))
    return tf.math.unsorted_segment_prod(tf.minimum(met, 1), where.sets, where.size)
