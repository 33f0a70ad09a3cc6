"""Data on which recommenders tend to go wrong, through the whole of training and ranking."""

import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import belightrec_tf as blr
from belightrec_tf.data.dataset import Dataset
from belightrec_tf.hybrid import item_weights as links
from belightrec_tf.pipeline.protocol import fit

WHOLE = {"test_share": 0, "valid_share": 0}


def table(pairs):
    return pd.DataFrame([pair.split(":") for pair in pairs.split()], columns=["user_id", "item_id"])


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        ("u:a", {}),
        ("u:a u:b u:c u:d u:e u:f", {}),
        ("u:900 u:5 u:77 v:5", {"v": {"900", "77"}}),
    ],
    ids=["one row", "one user", "three items and one user has all"],
)
def test_the_smallest_data_trains_saves_and_answers_in_its_own_ids(
    pairs, expected, quick, tmp_path
):
    rows = table(pairs)
    recommender = blr.train(rows, output_dir=tmp_path / "run", **quick)
    json.dumps(recommender.metrics, allow_nan=False)
    lists = recommender.recommend(k=100, reasons=True)
    assert lists.groupby("user_id")["item_id"].agg(set).to_dict() == expected
    assert set(recommender.recommend("nobody", k=100)["item_id"]) == set(rows["item_id"])
    first = rows["item_id"][0]
    for found in recommender.similar(first), recommender.recommend_for(first, reasons=True):
        assert set(found["item_id"]) == set(rows["item_id"]) - {first}
        assert np.isfinite(found["score"]).all()


def test_with_one_row_for_each_user_it_trains_on_text_and_says_that_accuracy_is_unknown(
    shop, quick
):
    rows = pd.DataFrame({"user_id": range(150), "item_id": shop[1]["item_id"]})
    recommender = blr.train(rows, shop[1], **quick)
    assert "could not be measured" in recommender.summary()
    assert recommender.recommend(30, k=5)["item_id"].str.startswith("item-1").sum() >= 3


def test_ratings_under_the_cut_stray_dates_and_new_users_in_a_split_by_time(shop, quick):
    times = np.random.default_rng(0).integers(1.6e9, 1.7e9, len(shop[0]))
    rows = shop[0].assign(rating=5.0, timestamp=times)
    rows.loc[rows["user_id"] == "user-000", "rating"] = 1
    rows.loc[rows["user_id"] == "user-001", "timestamp"] = 1_700_000_001
    rows.iloc[[100, 200], 3] = 0, 4_090_000_000
    rows.iloc[300, 2] = np.nan
    recommender = blr.train(rows, shop[1], min_rating=3, **quick)
    json.dumps(recommender.metrics, allow_nan=False)
    assert recommender.run.dataset.split == "time"
    assert recommender.metrics["test"]["recall@20"] > 0.5
    assert "belong to 1 new user" in recommender.summary()
    lists = recommender.recommend("user-000", k=150)
    rated = set(rows["item_id"][rows["user_id"] == "user-000"])
    assert set(lists["item_id"]) == set(shop[1]["item_id"]) - rated
    assert lists["fallback"].all()


def test_other_test_rows_change_no_weight_and_the_figure_is_that_of_the_served_lists(shop, quick):
    held = shop[0].groupby("user_id").head(2)
    rows, tests = shop[0].drop(held.index), (held[::2], held[1::2])
    one, other = (blr.train(rows, shop[1], test_interactions=test, **quick) for test in tests)
    assert one.metrics["chosen"] == other.metrics["chosen"]
    np.testing.assert_array_equal(one.run.weights[0], other.run.weights[0])
    pd.testing.assert_frame_equal(one.recommend(), other.recommend())
    for recommender, test in zip((one, other), tests, strict=True):
        found = len(recommender.recommend(k=5).merge(test)) / len(test)
        assert recommender.metrics["test"]["recall@5"] == pytest.approx(found)


def test_shuffled_texts_get_no_heavy_weight_and_do_no_harm(shop):
    shuffled = shop[1].assign(title=np.random.default_rng(0).permutation(shop[1]["title"]))
    settings = {"encoder": "none", "max_epochs": 9, "width": 16, "take_in": False}
    misled, without = blr.train(shop[0], shuffled, **settings), blr.train(shop[0], **settings)
    assert misled.metrics["chosen"]["text_weight"] == 0
    noise = without.metrics["details"]["test"]["margins"]["recall@20"]
    assert misled.metrics["test"]["recall@20"] > without.metrics["test"]["recall@20"] - noise


def test_a_bot_and_an_item_that_everyone_has_take_over_neither_lists_nor_reasons(shop, quick):
    users, items = shop[0]["user_id"].unique(), shop[1]["item_id"]
    junk = [f"junk-{n}" for n in range(1000)]
    bot = pd.DataFrame({"user_id": "bot", "item_id": [*items, *junk]})
    bag = pd.DataFrame({"user_id": users, "item_id": "bag"})
    recommender = blr.train(pd.concat([shop[0], bot, bag]), shop[1], **quick | WHOLE)
    lists = recommender.recommend(users, k=10, reasons=True)
    topics = "item-" + (lists["user_id"].str[5:].astype(int) % 6).astype(str)
    assert (lists["item_id"].str[:6] == topics).mean() > 0.9
    assert lists["reason_ids"].str.startswith("bag").mean() < 0.1


def test_a_few_validation_rows_pick_no_extreme_settings_and_the_figure_says_so(shop, quick):
    held = shop[0].groupby("user_id").head(1)[:5]
    settings = quick | {"text_weight": None, "test_share": 0, "take_in": False}
    few = blr.train(shop[0].drop(held.index), shop[1], valid_interactions=held, **settings)
    none = blr.train(shop[0].drop(held.index), shop[1], valid_share=0, **settings)
    assert few.config.text_weight == none.config.text_weight
    assert len(few.recommend(k=10).merge(none.recommend(k=10), on=["user_id", "item_id"])) > 1200
    assert "±" in few.summary()
    assert "5 users" in few.summary()


def test_memory_follows_the_edges_with_a_million_users_and_300_000_items(monkeypatch):
    """One bit for each pair would be 37 GB, and the bot's length for each user 200 GB."""
    for name in "FEWEST_KEPT", "MOST_KEPT":
        monkeypatch.setattr(links, name, 8)
    for name in "SMALLEST", "LARGEST":
        monkeypatch.setattr(f"belightrec_tf.hybrid.neighbourhoods.{name}", 384)
    users, items = (pd.Index(np.arange(n).astype(str), dtype=object) for n in (10**6, 300_000))
    pairs = {
        "user": np.r_[np.zeros(50_000), np.arange(999_000, 10**6)].astype(np.int32),
        "item": np.r_[np.arange(50_000), np.arange(1000) % 10].astype(np.int32),
    }
    rows = pd.DataFrame(pairs).assign(time=np.nan, rating=np.nan, quantity=np.nan, part=np.int8(0))
    rows["kind"] = rows["order"] = pd.Categorical([""] * len(rows))
    catalogue = pd.DataFrame({"title": "", "text": "", "available": True}, index=items)
    config = blr.Config(width=4, max_epochs=1, batch_size=2**16)
    tracemalloc.start()
    try:
        run, _ = fit(Dataset(users, catalogue, rows), config)
        lists = blr.Recommender(run).recommend(["0", *users[-200:]], reasons=True)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(lists) == 201 * 20
    assert peak < 2**30
