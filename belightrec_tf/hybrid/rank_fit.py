"""Fits linear weights so that the held-out items rank high among their candidates."""

from collections.abc import Callable

import numpy as np
import scipy.optimize
import scipy.sparse
from threadpoolctl import threadpool_limits

from belightrec_tf.runtime.sharing import chiefs

LEAST_PULL, PULL_PER_USER = 5e-4, 3.0
"""The pull is LEAST_PULL + PULL_PER_USER / users, so that few rows leave the weights moderate."""
HALF_CREDIT_RANK = 15
ITERATIONS = 30

type Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]


def fit_weights(
    features: np.ndarray,
    offsets: np.ndarray,
    credit: np.ndarray,
    usual: np.ndarray,
    caution: float = 1,
) -> np.ndarray:
    """The weights of `features`, `[features, users, candidates]`, pulled towards `usual`.

    `offsets` and `credit` are `[users, candidates]`: a fixed part of the score, and a hit's worth.
    """
    loss = rank_loss(features, offsets, credit)
    pull = caution * (LEAST_PULL + PULL_PER_USER / len(credit))

    def pulled(weights: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(weights)
        gap = weights - usual
        return value + pull * gap @ gap, gradient + 2 * pull * gap

    with threadpool_limits(1):
        options = {"maxiter": ITERATIONS}
        best = scipy.optimize.minimize(pulled, usual, jac=True, method="L-BFGS-B", options=options)
    return chiefs(best.x)[0]


def rank_loss(features: np.ndarray, offsets: np.ndarray, credit: np.ndarray) -> Loss:
    """Minus a smooth recall, and its gradient.

    A hit's rank is a sum of sigmoids over its rivals, and its credit falls with that rank.
    """
    rows, places = credit.nonzero()
    worth = (credit[rows, places] / credit.sum()).astype(np.float32)
    hits, flat = np.arange(len(rows)), features.reshape(len(features), -1)
    by_user = scipy.sparse.csr_array((np.ones_like(worth), (rows, hits)), (len(credit), len(rows)))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = (weights.astype(np.float32) @ flat).reshape(credit.shape) + offsets
        above = 0.5 + 0.5 * np.tanh(2 * (scores[rows] - scores[rows, places, None]))
        rank = above.sum(axis=1) / HALF_CREDIT_RANK
        earned = 1 / (1 + rank**1.5)
        falls = worth * earned**2 * 1.5 * np.sqrt(rank) / HALF_CREDIT_RANK
        gradients = falls[:, None] * 4 * above * (1 - above)
        gradients[hits, places] -= gradients.sum(axis=1)
        return -float(worth @ earned), flat @ (by_user @ gradients).ravel()

    return loss
