"""The normalised graphs of Eq. 2 and 3, over one list of nodes: the users, then the items."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse
import tensorflow as tf

from belightrec_tf.graph.product import Product, sparse_product
from belightrec_tf.tensors.sparse import to_scipy, to_tensor


def inverse_power(degrees: np.ndarray, exponent: float) -> np.ndarray:
    """`degrees ** -exponent`, and 0 for a node without edges."""
    return (np.where(degrees > 0, degrees, np.inf) ** -exponent).astype(np.float32)


def normalise(matrix: scipy.sparse.sparray, how: str = "symmetric") -> scipy.sparse.csr_array:
    """D^-1/2 S D^-1/2, with D the row and the column sums; or D^-1 S for `l1`."""
    scaled = scipy.sparse.csr_array(matrix, copy=True)
    scale = inverse_power(scaled.sum(axis=1), 1 if how == "l1" else 0.5)
    scale = scale.repeat(np.diff(scaled.indptr))
    if how != "l1":
        scale *= inverse_power(scaled.sum(axis=0), 0.5)[scaled.indices]
    scaled.data = scaled.data * scale
    return scaled


@dataclass(frozen=True)
class Graph:
    """What a model propagates over.

    Attributes:
        interactions: R, `[users, items]`, with a one for each positive pair.
        similarity: B, `[items, items]`, not normalised. None when there is no text.
        kernel: The kernel of the sparse product.
        normalisation: How B is normalised.
        item_ids: The user's own id for each item.
        content_vectors: `[items, any]` float32, as they were given; 0 for an item that has none.
    """

    interactions: scipy.sparse.csr_array
    similarity: tf.sparse.SparseTensor | None = None
    kernel: str = "csr"
    normalisation: str = "symmetric"
    item_ids: pd.Index | None = None
    content_vectors: np.ndarray | None = None

    @property
    def nodes(self) -> int:
        return sum(self.interactions.shape)

    @property
    def degrees(self) -> np.ndarray:
        """Each node's number of interactions."""
        return np.concatenate([self.interactions.sum(axis=1), self.interactions.sum(axis=0)])

    def product(self, interactions: float = 0.0, similarity: float = 0.0) -> Product:
        """One step of propagation, `[nodes, width]` to the same, over a weighted sum of graphs."""
        edges = normalise(self.interactions) * interactions
        # With CSR blocks alone, SciPy joins them without a list of all their coordinates.
        nothing, text = (scipy.sparse.csr_array((n, n), dtype=np.float32) for n in edges.shape)
        symmetric = True
        if self.similarity is not None:
            text = to_scipy(self.similarity)
            symmetric = self.normalisation != "l1" and not (text != text.T).nnz
            text = normalise(text, self.normalisation) * similarity
        joined = scipy.sparse.block_array([[nothing, edges], [edges.T.tocsr(), text]], format="csr")
        joined.eliminate_zeros()
        return sparse_product(to_tensor(joined), self.kernel, symmetric)
