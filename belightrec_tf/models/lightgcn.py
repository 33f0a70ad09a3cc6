"""LightGCN (He et al., 2020)."""

import tensorflow as tf

from belightrec_tf.config import Config
from belightrec_tf.graph.adjacency import Graph
from belightrec_tf.models.base import GraphModel


class LightGCN(GraphModel):
    """The mean of layers 0 to K, each propagated from the last over the interactions (Eq. 2)."""

    linear = True
    rate = 0.08

    def __init__(self, graph: Graph, config: Config) -> None:
        super().__init__(graph, config)
        self.propagate = graph.product(interactions=1)
        self.depth = config.layers

    def call(self, embeddings: tf.Tensor) -> tf.Tensor:
        layers = [embeddings]
        for _ in range(self.depth):
            layers.append(self.propagate(layers[-1]))
        return tf.add_n(layers) / len(layers)
