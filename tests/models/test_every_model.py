"""One suite over the paper's six models, `hybrid` and a class of the user's own."""

import pandas as pd
import pytest

import belightrec_tf as blr
from belightrec_tf.config import PAPER_MODELS


class OneHop(blr.GraphModel):
    def __init__(self, graph, config):
        super().__init__(graph, config)
        self.propagate = graph.product(interactions=1)

    def call(self, embeddings):
        return embeddings + self.propagate(embeddings)


@pytest.fixture(scope="module", params=[*PAPER_MODELS, "hybrid", OneHop])
def trained(request, shop, quick):
    if request.param == "hybrid":
        return request.getfixturevalue("recommender")
    settings = quick | {"max_epochs": 15, "layers": 2, "take_in": False}
    return blr.train(*shop, model=request.param, **settings)


def test_it_finds_far_more_than_popularity(trained):
    popular = trained.metrics["details"]["test"]["baselines"]["popularity"]["means"]["recall@20"]
    assert popular < 0.25
    assert trained.metrics["test"]["recall@20"] > 0.5


def test_a_saved_run_gives_the_same_lists(trained, tmp_path):
    folder = tmp_path / "run"
    blr.Recommender(trained.run).save(folder)
    loaded = blr.load(folder)
    pd.testing.assert_frame_equal(loaded.recommend(reasons=True), trained.recommend(reasons=True))
    assert (loaded.metrics, loaded.summary()) == (trained.metrics, trained.summary())


def test_unknown_users_and_items_get_the_labelled_fallback(trained):
    lists = trained.recommend(["nobody", "user-000"], k=5)
    assert lists["fallback"].tolist() == [True] * 5 + [False] * 5
    nothing = trained.recommend_for(["no-such-item"], k=5)
    assert nothing["fallback"].all()
    assert nothing["item_id"].tolist() == lists["item_id"][:5].tolist()


def test_a_history_is_answered_from_its_topic(trained):
    history = [f"item-2-{n:02d}" for n in range(8)]
    listed = trained.recommend_for([*history, "no-such-item"], k=10)["item_id"]
    assert not listed.isin(history).any()
    assert listed.str.startswith("item-2").sum() >= 6


def test_an_update_takes_in_a_new_user_and_a_new_item(trained):
    taken = ["fresh", *(f"item-4-{n:02d}" for n in range(10))]
    updated = blr.Recommender(trained.run, OneHop if trained.config.model == "custom" else None)
    updated.update(pd.DataFrame({"user_id": "newcomer", "item_id": taken}))
    lists = updated.recommend("newcomer", k=10)
    assert not lists["fallback"].any()
    assert not lists["item_id"].isin(taken).any()
    assert lists["item_id"].str.startswith("item-4").sum() >= 5
    assert updated.recommend("user-004", allow="fresh")["item_id"].tolist() == ["fresh"]


@pytest.mark.parametrize("trained", [OneHop], indirect=True)
def test_a_custom_run_needs_its_class_to_update_and_no_other_class_replaces_it(
    trained, shop, tmp_path
):
    blr.Recommender(trained.run).save(tmp_path / "run")
    with pytest.raises(blr.InputError, match="model=YourClass"):
        blr.load(tmp_path / "run").update(remove_users="user-000")

    class Plain(blr.GraphModel):
        def call(self, embeddings):
            return embeddings

    other = blr.train(*shop, **trained.config.result_settings() | {"model": Plain})
    with pytest.raises(blr.InputError, match="--overwrite"):
        other.save(tmp_path / "run")
