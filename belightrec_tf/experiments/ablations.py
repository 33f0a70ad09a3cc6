"""BeLightRec with one measure of similarity at a time, and two controls that the paper lacks."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from belightrec_tf.config import Config
from belightrec_tf.data.dataset import Dataset

BOTH = "BERT and TF-IDF"
SHARES = {BOTH: 0.5, "BERT alone": 1.0, "TF-IDF alone": 0.0}
IDENTITY, SHUFFLED = "B as the identity", "texts shuffled"


def variants(
    dataset: Dataset, config: Config, chosen_weight: float
) -> Iterator[tuple[str, Dataset, Config]]:
    """The variants by name. The first is the one that the controls differ from in B alone.

    All have the weight of B that BeLightRec had, or the paper's 1 if that was 0. A control that
    chose for itself could choose 0, and would then measure no B at all.
    """
    config = dataclasses.replace(config, model="belightrec", text_weight=chosen_weight or 1.0)
    if config.encoder == "none":
        yield "TF-IDF alone", dataset, config
    else:
        for name, share in SHARES.items():
            yield name, dataset, dataclasses.replace(config, bert_share=share)
        config = dataclasses.replace(config, bert_share=SHARES[BOTH])
    yield IDENTITY, dataset, dataclasses.replace(config, min_similarity=1.0, self_loops=True)
    yield SHUFFLED, _shuffled(dataset, config.seed), config


def _shuffled(dataset: Dataset, seed: int) -> Dataset:
    """The same texts, dealt anew among the items that have one."""
    texts = dataset.items["text"].to_numpy(object, copy=True)
    described = np.flatnonzero(texts != "")
    texts[described] = texts[np.random.default_rng(seed).permutation(described)]
    return dataclasses.replace(dataset, items=dataset.items.assign(text=texts))
