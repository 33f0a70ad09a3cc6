from types import SimpleNamespace

import pytest

from belightrec_tf.config import Config
from belightrec_tf.training import text_weight


@pytest.mark.parametrize(
    ("recalls", "chosen"),
    [
        ({0.5: 0.100, 1: 0.101, 0: 0.101}, 0.5),
        ({0.5: 0.100, 1: 0.110, 0: 0.105}, 1),
        ({0.5: 0.100, 1: 0.105, 0: 0.110}, 0),
    ],
)
def test_the_best_weight_is_taken_if_it_clearly_beats_the_moderate_one(
    monkeypatch, recalls, chosen
):
    def trained(model, graph, config, **_):
        return SimpleNamespace(vectors=config.text_weight)

    monkeypatch.setattr(text_weight, "train_model", trained)
    graph = SimpleNamespace(interactions=SimpleNamespace(nnz=1000))
    found = text_weight.choose_text_weight(None, graph, Config(), recalls.get, 2500, lambda _: None)
    assert found[0] == chosen
