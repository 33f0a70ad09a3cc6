"""The BPR loss (Eq. 6)."""

import tensorflow as tf

from belightrec_tf.training.sampling import Batch


def score_gaps(vectors: tf.Tensor, batch: Batch, negatives: int) -> tf.Tensor:
    """y_uj - y_ui by Eq. 5, as `[batch, negatives]`.

    Each run of `negatives` triples shares its other items, so many cost little more than one.
    """
    users, liked, others = (
        tf.reshape(tf.gather(vectors, nodes), [-1, negatives, vectors.shape[1]])
        for nodes in (batch.users, batch.liked, batch.others)
    )
    if negatives == 1:
        return tf.reduce_sum(users * (others - liked), axis=2)
    gaps = tf.matmul(users, others, transpose_b=True) - tf.reduce_sum(users * liked, 2, True)
    return tf.reshape(gaps, [-1, negatives])


def bpr_loss(gaps: tf.Tensor) -> tf.Tensor:
    """The mean of -ln sigmoid(y_ui - y_uj). Of several j, y_uj is the soft maximum."""
    return tf.reduce_mean(tf.nn.softplus(tf.reduce_logsumexp(gaps, axis=1)))


def l2_loss(embeddings: tf.Tensor, batch: Batch) -> tf.Tensor:
    """Half the squared layer-0 rows of the batch, over its size."""
    squares = tf.reduce_sum(tf.square(embeddings), axis=1)
    return tf.reduce_sum(batch.counts * squares) / (2 * batch.users.shape[0])
