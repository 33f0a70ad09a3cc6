"""The BPR loss (Eq. 6), or a user's in its place."""

import tensorflow as tf

from belightrec_tf.errors import InputError
from belightrec_tf.models.own import Loss
from belightrec_tf.training.sampling import Batch

PIECE = 2**17
"""The most triples that are scored at once. Each takes about 3 kB while it is."""
CACHED_PIECE = 2**11
"""This many fit in a CPU's cache, which is three times as fast where XLA adds them up in place."""


def score_gaps(vectors: tf.Tensor, batch: Batch, negatives: int) -> tf.Tensor:
    """y_uj - y_ui by Eq. 5, as `[batch, negatives]`.

    Each run of `negatives` triples shares its other items, so many cost little more than one.
    """
    users, positives, sampled = (
        tf.reshape(tf.gather(vectors, nodes), [-1, negatives, vectors.shape[1]])
        for nodes in (batch.users, batch.positives, batch.sampled)
    )
    if negatives == 1:
        return tf.reduce_sum(users * (sampled - positives), axis=2)
    gaps = tf.matmul(users, sampled, transpose_b=True) - tf.reduce_sum(users * positives, 2, True)
    return tf.reshape(gaps, [-1, negatives])


def bpr_loss(gaps: tf.Tensor) -> tf.Tensor:
    """The mean of -ln sigmoid(y_ui - y_uj). Of several j, y_uj is the soft maximum."""
    return tf.reduce_mean(tf.nn.softplus(tf.reduce_logsumexp(gaps, axis=1)))


def bpr_loss_and_gradient(
    vectors: tf.Tensor, batch: Batch, negatives: int, most: int, gaps: tf.Tensor | None = None
) -> tuple[tf.Tensor, tf.Tensor]:
    """The batch's loss and its dense gradient, added up over runs of the `most` triples.

    Where `vectors` are only some of the columns, `gaps` are the `score_gaps` of all of them.
    """
    size, piece = batch.users.shape[0], max(most // negatives, 1) * negatives

    def add(done: tuple, parts: list[tf.Tensor]) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.GradientTape(persistent=True) as tape:
            tape.watch([vectors, *parts[3:]])
            own = score_gaps(vectors, Batch._make([*parts[:3], batch.counts]), negatives)
            whole = own if gaps is None else parts[3]
            loss = bpr_loss(whole) * (parts[0].shape[0] / size)
        rows = tape.gradient(own, vectors, tape.gradient(loss, whole))
        return done[0] + loss, tf.tensor_scatter_nd_add(done[1], rows.indices[:, None], rows.values)

    done, even = (tf.zeros([]), tf.zeros_like(vectors)), (size - 1) // piece * piece
    parts = [*batch[:3], *([] if gaps is None else [gaps])]
    if even:
        done = tf.foldl(add, [tf.reshape(p[:even], [-1, piece, *p.shape[1:]]) for p in parts], done)
    return add(done, [part[even:] for part in parts])


def own_loss(loss_of: Loss, vectors: tf.Tensor, batch: Batch) -> tf.Tensor:
    """A user's loss, which sees the whole batch. If it gives several values, their mean."""
    loss = loss_of(*(tf.gather(vectors, nodes) for nodes in batch[:3]))
    if not tf.is_tensor(loss):
        raise InputError(f"The loss must return a tensor made from the vectors, but gave {loss!r}.")
    return tf.reduce_mean(tf.cast(loss, tf.float32))


def l2_loss(embeddings: tf.Tensor, batch: Batch) -> tf.Tensor:
    """Half the squared layer-0 rows of the batch, over its size."""
    squares = tf.reduce_sum(tf.square(embeddings), axis=1)
    return tf.reduce_sum(batch.counts * squares) / (2 * batch.users.shape[0])
