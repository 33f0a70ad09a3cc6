"""The paper's model."""

import tensorflow as tf

from belightrec_tf.config import Config
from belightrec_tf.graph.adjacency import Graph
from belightrec_tf.models.base import GraphModel


class BeLightRec(GraphModel):
    """LightGCN in which an item also hears from the items with similar text.

    Eq. 2: a user's next layer is the normalised sum of their items.
    Eq. 3: an item's is the normalised sum of its users, plus that of its neighbours in B.
    Eq. 4: the final vector is the mean of layers 1 to K, or of 0 to K with `layer_zero`.
    """

    uses_text = True
    linear = True
    rate = 0.08

    def __init__(self, graph: Graph, config: Config) -> None:
        super().__init__(graph, config)
        self.propagate = graph.product(interactions=1, similarity=config.weight_of_b)
        self.depth = config.layers
        self.first = 0 if config.layer_zero else 1

    def call(self, embeddings: tf.Tensor) -> tf.Tensor:
        layers = [embeddings]
        for _ in range(self.depth):
            layers.append(self.propagate(layers[-1]))
        kept = layers[self.first :]
        return tf.add_n(kept) / len(kept)
