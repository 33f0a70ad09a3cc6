import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from belightrec_tf.config import Config
from belightrec_tf.data.dataset import Part
from belightrec_tf.errors import InputError
from belightrec_tf.evaluation.held_out import HeldOut
from belightrec_tf.pipeline.loading import load_dataset

START, DAY = 1_700_000_000, 86_400
ROW = st.tuples(st.integers(0, 5), st.integers(0, 9), st.integers(1, 5), st.integers(0, 6))
SHARE = st.sampled_from([0, 0.2, 0.9])


def log(times):
    count = np.arange(len(times))
    return pd.DataFrame({"user": count % 10, "item": count, "timestamp": times})


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(ROW, max_size=40), st.sampled_from(["random", "time"]), SHARE, SHARE)
def test_a_cut_by_time_is_between_events_and_a_random_one_keeps_a_pair_whole(
    cells, split, test, valid
):
    table = pd.DataFrame(
        [*cells, (6, 0, 5, 0), (6, 1, 5, 1)], columns=["user", "item", "rating", "timestamp"]
    )
    table["timestamp"] = START + DAY * table["timestamp"]
    config = Config(split=split, test_share=test, valid_share=valid, min_rating=3)
    dataset = load_dataset(config, table)
    events = dataset.events
    assert len(events) == len(table)
    assert test or Part.TEST not in events["part"].to_numpy()
    assert valid or Part.VALID not in events["part"].to_numpy()
    if split == "random":
        assert (events.groupby(["user", "item"])["part"].nunique() == 1).all()
        positives = [dataset.log(part).interactions.sum(axis=1) > 0 for part in Part]
        assert positives[Part.TRAIN].tolist() == positives[Part.TEST].tolist()
    else:
        assert events.sort_values(["time", "part"])["part"].is_monotonic_increasing


def test_short_histories_give_their_share_and_an_only_row_is_kept():
    users = np.concatenate([np.arange(5000), np.arange(4000)])
    rows = load_dataset(Config(), pd.DataFrame({"user": users, "item": range(9000)})).events
    alone = rows.groupby("user")["item"].transform("size") == 1
    assert (rows.loc[alone, "part"] == Part.TRAIN).all()
    assert (rows.loc[~alone, "part"] == Part.TEST).mean() == pytest.approx(0.2, abs=0.015)


def test_a_bot_with_50_000_rows_is_split_like_anyone():
    rows = load_dataset(Config(), pd.DataFrame({"user": "bot", "item": range(50_000)})).events
    assert list(np.bincount(rows["part"])) == [35_000, 5_000, 10_000]


@pytest.mark.parametrize(
    "rows, settings, tested",
    [
        (10_000, {}, 2000),
        (50_000, {}, 5000),
        (200_000, {}, 10_000),
        (50_000, {"recipe": "paper", "split": "time"}, 10_000),
        (50_000, {"test_share": 0.2}, 10_000),
    ],
)
def test_a_long_log_is_tested_on_a_smaller_share_of_its_latest_rows(rows, settings, tested):
    events = load_dataset(Config(**settings), log(START + 60 * np.arange(rows))).events
    assert (events["part"] == Part.TEST).sum() == tested


def test_split_seed_decides_the_split_and_the_training_seed_does_not():
    table = log([None] * 100)
    first, same, other = (
        list(load_dataset(config, table).events["part"])
        for config in (Config(), Config(seed=1), Config(split_seed=1))
    )
    assert first == same != other


def test_the_hash_seed_decides_nothing(tmp_path, testdata):
    log([None] * 100).to_csv(tmp_path / "log.csv", index=False)
    code = (
        "import sys; from belightrec_tf.pipeline.loading import Config, load_dataset;"
        "d = load_dataset(Config(), sys.argv[1]);"
        "print(d.events.values.tolist(), list(d.items.index), d.notes, 'tensorflow' in sys.modules)"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", code, tmp_path / "log.csv"],
            env=os.environ | {"PYTHONHASHSEED": seed},
            cwd=testdata.parent,
            text=True,
        )
        for seed in "12"
    )
    assert first == second
    assert first.endswith("False\n")


def test_stray_dates_are_unknown_and_their_rows_train():
    dataset = load_dataset(Config(), log([0, 4_070_908_800, *(START + DAY * np.arange(40))]))
    strays = dataset.events[dataset.events["time"].isna()]
    assert list(dataset.items.index[strays["item"]]) == ["0", "1"]
    assert dataset.split == "time"
    assert list(strays["part"]) == [Part.TRAIN] * 2
    assert list(np.bincount(dataset.events["part"])) == [30, 4, 8]


@pytest.mark.parametrize("step", [0, 1])
def test_one_import_date_gives_a_random_split_and_no_times(step):
    dataset = load_dataset(Config(), log(START + step * np.arange(100)))
    assert dataset.split == "random"
    assert dataset.events["time"].isna().all()
    assert "same date" in dataset.notes[-1]


def test_a_time_split_without_times_is_refused():
    with pytest.raises(InputError, match="--split=time.*no row has a time"):
        load_dataset(Config(split="time"), log([None] * 20))


def test_small_numbers_order_the_rows_only_in_a_column_meant_to():
    minutes = log(range(50)).rename(columns={"timestamp": "time"})
    assert load_dataset(Config(), log(range(50))).split == "time"
    assert load_dataset(Config(), minutes).split == "random"
    assert load_dataset(Config(time_column="time"), minutes).split == "time"


def test_given_test_rows_change_nothing_else():
    table = log([None] * 100)
    first, second = (
        load_dataset(Config(), table, test_interactions=pd.DataFrame({"user": 1, "item": items}))
        for items in ([2], [5, "new", 5])
    )
    pd.testing.assert_frame_equal(first.events, second.events)
    pd.testing.assert_frame_equal(first.items, second.items)
    assert first.notes == second.notes
    assert set(first.events["part"]) == {Part.TRAIN, Part.VALID}
    assert second.given_test.to_numpy().tolist() == [["1", "5"], ["1", "new"]]


def test_given_validation_rows_are_the_only_ones():
    valid = pd.DataFrame({"user": [0, 0], "item": [0, 1]})
    dataset = load_dataset(Config(test_share=0), log([None] * 100), valid_interactions=valid)
    assert dataset.split == "given"
    assert list(np.bincount(dataset.events["part"])) == [100, 2]
    assert HeldOut.of(dataset, Part.VALID).new_items().relevant.indices.tolist() == [1]


def test_no_row_after_given_validation_rows_is_trained_on_before_them():
    table = log(START + DAY * np.arange(100))
    dataset = load_dataset(Config(), table[:80], valid_interactions=table[80:])
    assert dataset.events.sort_values("time")["part"].is_monotonic_increasing
    assert (dataset.events["part"] == Part.VALID).sum() == 20


def test_a_later_rating_does_not_decide_an_earlier_row():
    table = log(START + DAY * np.arange(80)).assign(rating=5)
    regret = table[:1].assign(rating=1, timestamp=START + 99 * DAY)
    dataset = load_dataset(Config(), pd.concat([table, regret]))
    assert [dataset.log(part).interactions[0, 0] for part in Part] == [1, 1, 0]


def test_dislikes_follow_the_cuts_in_time():
    table = log(START + DAY * np.arange(80)).assign(rating=[5, 1] * 40)
    rows = load_dataset(Config(min_rating=4), table).events.sort_values("time")
    assert list(rows["part"]) == [Part.TRAIN] * 56 + [Part.VALID] * 8 + [Part.TEST] * 16


def test_split_last_holds_out_each_users_last_row_in_the_order_of_the_file():
    table = pd.DataFrame({"user": list("aaaabbc"), "item": list("zyxwzwz")})
    dataset = load_dataset(Config(split="last"), table)
    assert "".join(dataset.items.index[dataset.events["item"]]) == "zyxwzwz"
    assert list(dataset.events["part"]) == [0, 0, 1, 2, 0, 2, 0]


@pytest.mark.parametrize(("keep_seen", "wanted"), [(False, 2), (True, 3)])
def test_a_repeat_is_scored_only_where_it_can_be_listed(keep_seen, wanted):
    test = pd.DataFrame({"user": 1, "item": [1, 2, "new"]})
    dataset = load_dataset(Config(), log([None] * 100), test_interactions=test)
    assert HeldOut.of(dataset, Part.TEST).listable(keep_seen).wanted.tolist() == [wanted]
