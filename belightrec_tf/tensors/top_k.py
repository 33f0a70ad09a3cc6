"""Exact top-k over wide rows of scores, in ops that a SavedModel can hold."""

import tensorflow as tf

BLOCK = 64
"""Scores whose width is a multiple of this are spared a copy."""
SMALL_BLOCK = 16


def padded_width(items: int) -> int:
    """The number of columns in a row of scores."""
    return items + -items % BLOCK


def top_k(scores: tf.Tensor, k: int | tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Values and int32 indices of each row's best scores, both `[rows, min(k, columns)]`.

    As in `tf.math.top_k`, the best comes first and ties go to the lower index. The k best scores
    lie in the k blocks with the highest maxima, and a maximum costs far less than a selection.

    >>> top_k(tf.constant([[1.0, 3.0, 3.0]]), 2)[1].numpy().tolist()
    [[1, 2]]
    """
    rows, columns = tf.unstack(tf.shape(scores), num=2)
    k = tf.minimum(tf.cast(k, tf.int32), columns)
    padded = tf.pad(scores, [[0, 0], [0, -columns % BLOCK]], constant_values=float("-inf"))
    # The two selections cost least when they are about equally wide.
    size = tf.where(columns > k * BLOCK * SMALL_BLOCK, BLOCK, SMALL_BLOCK)
    count = tf.shape(padded)[1] // size
    blocks = tf.reshape(padded, [rows, count, size])
    kept = tf.minimum(k, count)
    best = tf.math.top_k(tf.reduce_max(blocks, axis=2), kept, sorted=False).indices
    best = -tf.math.top_k(-best, kept).values  # Back in column order, which settles ties.
    candidates = tf.reshape(tf.gather(blocks, best, batch_dims=1), [rows, kept * size])
    values, places = tf.math.top_k(candidates, k)
    return values, tf.gather(best, places // size, batch_dims=1) * size + places % size
