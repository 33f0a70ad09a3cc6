import pytest

import belightrec_tf as blr
from belightrec_tf.config import Config
from belightrec_tf.pipeline import protocol, stages
from belightrec_tf.pipeline.loading import load_dataset


def test_past_the_limit_a_sample_of_the_test_users_is_scored(shop, quick, monkeypatch, caplog):
    monkeypatch.setattr(protocol, "TEST_PAIRS", 40 * len(shop[1]))
    monkeypatch.setattr(protocol, "LEAST_TEST_USERS", 30)
    with caplog.at_level("INFO"):
        recommender = blr.train(shop[0], **quick | {"model": "bprmf", "max_epochs": 1})
    assert recommender.metrics["details"]["test"]["users"] == 40
    assert "A sample of 40 of the 150 test users" in caplog.text
    assert len(recommender.run.dataset.events) == len(shop[0])


@pytest.mark.parametrize(("model", "afresh"), [("ngcf", True), ("lightgcn", False)])
def test_a_model_with_weight_matrices_is_refitted_afresh(shop, monkeypatch, model, afresh):
    config = Config(model=model)
    own, calls = stages.Stages(load_dataset(config, shop[0]), config), []
    monkeypatch.setattr(stages, "train_model", lambda *_, **how: calls.append(how))
    log = own.dataset.log()
    for share in 0.125, 0.01:
        own.refit(log, round(share * len(log.users)), "trained", 200)
    assert [(each["weights"], each["steps"] == 200) for each in calls] == [
        (None if afresh else "trained", afresh),
        ("trained", False),
    ]
