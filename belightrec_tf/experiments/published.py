"""The paper's Table 2."""

import pandas as pd

from belightrec_tf.config import PAPER_METRICS

_TABLE_2 = {
    "amazonbook": {
        # The paper prints this Recall@20 as 0.56010, ten times what its precision allows for.
        "bprmf": (0.01965, 0.01968, 0.02382, 0.05601, 0.01492, 0.03948),
        "ngcf": (0.01856, 0.01912, 0.02144, 0.05502, 0.01490, 0.03664),
        "lightgcn": (0.02074, 0.02133, 0.02374, 0.05851, 0.01582, 0.03940),
        "belightrec_w": (0.02063, 0.02117, 0.02375, 0.05886, 0.01603, 0.03971),
        "bert": (0.02228, 0.02265, 0.02528, 0.06720, 0.01811, 0.04424),
        "belightrec": (0.02610, 0.02653, 0.02938, 0.07563, 0.02034, 0.05020),
    },
    "recipes": {
        "bprmf": (0.01490, 0.02354, 0.02580, 0.04499, 0.01848, 0.03567),
        "ngcf": (0.01612, 0.02526, 0.02631, 0.05090, 0.01988, 0.03790),
        "lightgcn": (0.01624, 0.02440, 0.02625, 0.05186, 0.02012, 0.03875),
        "belightrec_w": (0.01653, 0.02564, 0.02749, 0.05180, 0.02079, 0.03911),
        "bert": (0.01534, 0.02358, 0.02590, 0.04681, 0.01898, 0.03659),
        "belightrec": (0.01789, 0.02681, 0.02944, 0.05415, 0.02125, 0.04148),
    },
    "hawaii": {
        "bprmf": (0.04656, 0.05531, 0.06341, 0.11835, 0.03540, 0.08817),
        "ngcf": (0.05210, 0.06235, 0.07136, 0.13709, 0.04174, 0.10134),
        "lightgcn": (0.05368, 0.06398, 0.07343, 0.13741, 0.04179, 0.10264),
        "belightrec_w": (0.05441, 0.06479, 0.07431, 0.14026, 0.04265, 0.10441),
        "bert": (0.05340, 0.06405, 0.07308, 0.13943, 0.04252, 0.10323),
        "belightrec": (0.05782, 0.06896, 0.07935, 0.14628, 0.04447, 0.10991),
    },
}


def published(dataset: str) -> pd.DataFrame:
    """`[models, PAPER_METRICS]`; no rows for a dataset that the paper lacks."""
    return pd.DataFrame(_TABLE_2.get(dataset, {}), index=PAPER_METRICS, dtype=float).T


def published_gains(dataset: str, baseline: str) -> pd.DataFrame:
    """Each figure's relative gain over `baseline`'s; NaN if the paper lacks that model."""
    figures = published(dataset)
    return figures / figures.reindex([baseline]).iloc[0] - 1
