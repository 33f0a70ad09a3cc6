"""The one scorer. Evaluation, the Python API, the commands and the SavedModel all run it.

It uses long-standing ops and no XLA, so that TF Serving can run it as it is.
"""

import math
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from belightrec_tf.data.log import Standing
from belightrec_tf.runtime.storage import Arrays
from belightrec_tf.scoring.filters import HIDDEN, best_eligible
from belightrec_tf.scoring.query import Entries, Held, Lists, Query
from belightrec_tf.scoring.tables import ScoreTables
from belightrec_tf.tensors.spans import rows_of, sums
from belightrec_tf.tensors.top_k import padded_width

summed = tf.math.unsorted_segment_sum


class History(NamedTuple):
    """The entries of a query's rows. `stored` is the part of the first trace that the run knew."""

    entries: Entries
    traces: tf.Tensor
    standing: tf.Tensor
    stored: tf.Tensor


def held_arrays(tables: ScoreTables) -> Arrays:
    """`tables` as `answer` reads them. A part that has no effect is left out."""
    items, histories = len(tables.item_bias), tables.histories
    # One product gives the vector term, the bias or the popularity, and the availability.
    catalogue = np.zeros((padded_width(items), tables.item_vectors.shape[1] + 3), np.float32)
    catalogue[:items, :-3] = tables.item_vectors * tables.item_scale[:, None]
    extras = tables.item_bias, tables.popularity, np.where(tables.available, 0, HIDDEN)
    catalogue[:items, -3:] = np.column_stack(extras)
    catalogue[items:, -1] = HIDDEN
    arrays = {
        # An item to a column, which spares each product a transposition.
        "catalogue": np.ascontiguousarray(catalogue.T),
        "barred": catalogue[:, -1].copy(),
        "inverse_lengths": 1 / np.linalg.norm(catalogue[:, :-3], axis=1).clip(1e-12),
        "heard": tables.heard,
        "trace_rules": tables.trace_rules,
        # Row 0 stands for the unknown user, who has no vector and no history.
        "user_vectors": np.pad(tables.user_vectors, [(1, 0), (0, 0)]),
        "starts": np.pad(histories.starts, (1, 0)),
        "items": histories.items,
        "traces": histories.traces,
        "standing": histories.standing,
    }
    if tables.neighbours.shape[1]:
        names = "neighbours", "neighbour_weights", "neighbour_mix"
        arrays |= {name: getattr(tables, name) for name in names}
    return arrays | ({"vector_mix": tables.vector_mix} if tables.vector_mix.any() else {})


def answer(held: Held, query: Query) -> Lists:
    asked = in_products(held, query)
    if asked.like is None:
        history = history_of(held, asked)
        scores, fallback = _scores(held, query.users, history)
        entries, standing = history.entries, history.standing
    else:
        scores, fallback = _similarities(held, asked.like)
        entries = Entries(tf.range(tf.size(asked.like)), tf.maximum(asked.like, 0))
        standing = tf.where(asked.like >= 0, int(Standing.DISLIKED), int(Standing.WEAK))
    return Lists(*best_eligible(held, scores, query, entries, standing), fallback)


def in_products(held: Held, query: Query) -> Query:
    """`query` with its lead in place of each variant that a score follows from."""
    if (leads := held.get("leads")) is None:
        return query
    if (like := query.like) is not None:
        return query._replace(like=tf.where(like < 0, like, tf.gather(leads, tf.maximum(like, 0))))
    history = query.history and query.history._replace(items=tf.gather(leads, query.history.items))
    return query._replace(history=history)


def history_of(held: Held, query: Query) -> History:
    """What the run holds of each row's user, followed by the query's own history."""
    rows, places = rows_of(held["starts"], query.users + 1)
    items, traces, standing = (
        tf.gather(held[name], places) for name in ("items", "traces", "standing")
    )
    stored, standing = Entries(rows, items), tf.cast(standing, tf.int32)
    if (latest := query.history) is None:
        return History(stored, traces, standing, traces[:, 0])

    fresh, decay, _ = tf.unstack(held["trace_rules"], num=3)
    lengths = summed(tf.ones_like(latest.rows), latest.rows, tf.size(query.users))
    later = tf.gather(tf.cumsum(lengths), latest.rows) - 1 - tf.range(tf.size(latest.rows))
    passed = tf.concat([tf.gather(lengths, stored.rows), later], 0)
    added = tf.ones_like(later, tf.float32)[:, None] * fresh
    both = tf.concat([traces, added], 0) * tf.pow(decay, tf.cast(passed, tf.float32)[:, None])
    rows, items = (tf.cast(tf.concat(p, 0), tf.int64) for p in zip(stored, latest, strict=True))
    keys, merged = tf.unique(rows * 2**31 + items)
    count, old = tf.size(keys), merged[: tf.size(stored.rows)]
    taken = summed(tf.ones_like(later), merged[tf.size(old) :], count) > 0
    return History(
        Entries(tf.cast(keys // 2**31, tf.int32), tf.cast(keys % 2**31, tf.int32)),
        summed(both, merged, count),
        tf.where(taken, int(Standing.SEEN), summed(standing, old, count)),
        summed(traces[:, 0], old, count),
    )


def views(traces: tf.Tensor, rows: tf.Tensor, count: tf.Tensor, rules: tf.Tensor) -> tf.Tensor:
    """`[entries, 2 * traces]`: log2(1 + trace), and then the same at unit length in each row."""
    plain = _damped(traces, rules[2])
    lengths = tf.math.rsqrt(summed(tf.square(plain), rows, count) + 1e-6)
    return tf.concat([plain, plain * tf.gather(lengths, rows)], axis=1)


def _damped(traces: tf.Tensor, most: tf.Tensor | float) -> tf.Tensor:
    return tf.math.log1p(tf.minimum(traces, most)) / math.log(2)


def _scores(held: Held, users: tf.Tensor, history: History) -> tuple[tf.Tensor, tf.Tensor]:
    """Every item's score, `[rows, columns]`, and which rows fell back on popularity."""
    count, (rows, items) = tf.size(users), history.entries
    viewed = views(history.traces, rows, count, held["trace_rules"])
    stored, now = _damped(history.stored, 1.0), _damped(history.traces[:, 0], 1.0)
    before = summed(stored, rows, count)
    root = tf.math.rsqrt(tf.maximum(summed(now, rows, count), 1))
    vectors = tf.gather(held["user_vectors"], users + 1) * (tf.sqrt(before) * root)[:, None]
    shares = (now - stored) * tf.gather(root, rows)
    if "vector_mix" in held:
        shares += tf.linalg.matvec(viewed, held["vector_mix"])
    heard = tf.where(shares != 0)[:, 0]
    own = tf.gather(held["heard"], tf.gather(items, heard)) * tf.gather(shares, heard)[:, None]
    vectors += summed(own, tf.gather(rows, heard), count)

    # An item with neither interactions nor text says nothing of whoever took it, nor a dislike.
    silent = ~tf.reduce_any(tf.not_equal(vectors, 0), axis=1) & tf.equal(before, 0)
    fallback = silent | tf.equal(summed(now, rows, count), 0)
    popular = tf.cast(fallback, tf.float32)[:, None]
    factors = [vectors * (1 - popular), 1 - popular, popular, tf.ones_like(popular)]
    scores = tf.matmul(tf.concat(factors, axis=1), held["catalogue"])
    if "neighbours" in held:
        viewed *= tf.gather(1 - popular, rows)
        weights = tf.matmul(viewed, held["neighbour_mix"])
        scores += _spread(held, history.entries, weights, count)
    return scores, fallback


def _similarities(held: Held, items: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """As `_scores`: the cosine of the vectors, plus W's row as a share of its largest weight."""
    count, known, catalogue = tf.size(items), tf.maximum(items, 0), held["catalogue"]
    vectors = tf.math.l2_normalize(tf.transpose(tf.gather(catalogue, known, axis=1)[:-3]), axis=1)
    fallback = (items < 0) | ~tf.reduce_any(tf.not_equal(vectors, 0), axis=1)
    scores = tf.matmul(tf.pad(vectors, [[0, 0], [0, 3]]), catalogue) * held["inverse_lengths"]
    popular = tf.cast(fallback, tf.float32)[:, None]
    if "neighbours" in held:
        rules, rows = held["trace_rules"], tf.range(count)
        strengths = tf.matmul(
            views(rules[:1], tf.zeros([1], tf.int32), 1, rules), held["neighbour_mix"]
        )
        others = tf.not_equal(tf.gather(held["neighbours"], known), known[:, None])
        spread = _spread(held, Entries(rows, known), strengths * tf.cast(others, tf.float32), count)
        scores += spread * tf.math.reciprocal_no_nan(tf.reduce_max(spread, axis=1, keepdims=True))
    return scores * (1 - popular) + popular * catalogue[-2] + held["barred"], fallback


def _spread(held: Held, entries: Entries, strengths: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """The sum of s W[j] over each row's entries, `[rows, columns]`."""
    columns = tf.size(held["barred"])
    targets = tf.gather(held["neighbours"], entries.items) + entries.rows[:, None] * columns
    weights = tf.gather(held["neighbour_weights"], entries.items) * strengths
    return tf.reshape(sums(targets, weights, count * columns), [count, columns])
