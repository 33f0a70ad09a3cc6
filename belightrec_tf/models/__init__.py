"""A `keras.Model` subclass a file."""

from belightrec_tf.models.base import GraphModel
from belightrec_tf.models.belightrec import BeLightRec
from belightrec_tf.models.belightrec_w import BeLightRecW
from belightrec_tf.models.bert import Bert
from belightrec_tf.models.bprmf import BPRMF
from belightrec_tf.models.lightgcn import LightGCN
from belightrec_tf.models.ngcf import NGCF

MODELS: dict[str, type[GraphModel]] = {
    "bprmf": BPRMF,
    "ngcf": NGCF,
    "lightgcn": LightGCN,
    "bert": Bert,
    "belightrec": BeLightRec,
    "belightrec_w": BeLightRecW,
    "hybrid": BeLightRec,
}
"""The Keras model behind each name. `hybrid` adds a ranking stage to BeLightRec."""
