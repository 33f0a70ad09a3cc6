"""The text similarity S between given items."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy import sparse

from belightrec_tf.tensors.top_k import top_k
from belightrec_tf.text.vectors import TextVectors

TIE_BREAK = 1e-5
TIE_BREAK_WIDTH = 8


class Nearest(NamedTuple):
    """Each item's nearest other items, best first: int32 `index` and float32 `value`.

    Both are `[items, k]`. Where fewer items have a positive similarity, the row is filled with the
    value 0 and the item's own index.
    """

    index: np.ndarray  # type: ignore[assignment]
    value: np.ndarray

    @classmethod
    def blank(cls, items: int, k: int) -> "Nearest":
        index = np.repeat(np.arange(items, dtype=np.int32)[:, None], k, axis=1)
        return cls(index, np.zeros(index.shape, np.float32))

    def moved(self, places: np.ndarray, items: int) -> "Nearest":
        """A copy for a catalogue of more `items`, in which these have their `places`."""
        moved = self.blank(items, self.index.shape[1])
        moved.index[places], moved.value[places] = places[self.index], self.value
        return moved


@dataclass(frozen=True)
class Factors:
    """Rows of items, such that S is `dense @ dense.T + rare @ rare.T`."""

    dense: np.ndarray
    rare: sparse.csr_array

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: np.ndarray | slice) -> "Factors":
        return Factors(self.dense[rows], self.rare[rows])


def factors_of(vectors: TextVectors, items: np.ndarray, bert_share: float) -> Factors:
    share = vectors.bert_weight(bert_share)
    frequent, rare = (part[items] * (1 - share) ** 0.5 for part in vectors.frequent_and_rare)
    return Factors(np.hstack([vectors.bert[items] * share**0.5, frequent.toarray()]), rare)


def tie_breakers(count: int) -> np.ndarray:
    """Columns for `Factors.dense` that move each similarity by `TIE_BREAK` at the most.

    Equally similar items would all choose the first few among them, and make hubs of those. With
    these, each item is a random point on a small sphere, and prefers the points next to its own.
    """
    points = np.random.default_rng(0).standard_normal((count, TIE_BREAK_WIDTH), np.float32)
    return points * (TIE_BREAK**0.5 / np.linalg.norm(points, axis=1, keepdims=True))


@dataclass(frozen=True)
class Columns:
    """Items laid out as the right side of many products."""

    dense: tf.Tensor
    rare: sparse.csr_array

    @classmethod
    def of(cls, items: Factors) -> "Columns":
        return cls(tf.constant(items.dense.T), items.rare.T.tocsr())

    def similarity(self, rows: Factors) -> np.ndarray:
        """S as `[rows, columns]`."""
        from sklearn.utils.extmath import safe_sparse_dot

        scores = safe_sparse_dot(rows.rare, self.rare, dense_output=True)
        scores += np.asarray(tf.matmul(rows.dense, self.dense))
        return scores

    def nearest(self, rows: Factors, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The similarities and places of each row's k most similar columns."""
        values, places = top_k(tf.convert_to_tensor(self.similarity(rows)), k)
        return values.numpy(), places.numpy()
