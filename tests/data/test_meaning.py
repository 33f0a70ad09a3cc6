import pandas as pd
import pytest

from belightrec_tf.config import Config
from belightrec_tf.data.changes import Changes, apply_changes
from belightrec_tf.data.log import Standing
from belightrec_tf.errors import InputError
from belightrec_tf.pipeline.loading import load_dataset


def load(items, settings=(), **columns):
    """One user's rows, a day apart."""
    dates = pd.date_range("2024-01-01", periods=len(items))
    table = pd.DataFrame({"user": "ann", "item": list(items), "date": dates} | columns)
    return load_dataset(Config(**dict(settings)), table)


def with_standing(dataset, standing):
    log = dataset.log()
    return "".join(dataset.items.index[log.items[log.standing == standing]])


@pytest.mark.parametrize(
    ("columns", "disliked"),
    [
        ({"rating": [1, 2, 3, 5]}, "ab"),
        ({"rating": [4, 5, 4, 5]}, ""),
        ({"rating": [1, 1, 1, 1]}, ""),
        ({"rating": [0, 1, 1, 0]}, "ad"),
        ({"rating": [-1, 1, 1, 1]}, "a"),
        ({"rating": [0, -1, 1, 5]}, "c"),
        ({"rating": [0, 4, 5, 10]}, "b"),
        ({"rating": [1, 1, 2, 340]}, ""),
        ({"liked": [False, True, True, True]}, "a"),
        ({"event": ["dislike", "like", "like", "view"]}, "a"),
        ({"event": ["not_liked", "liked", "liked", "liked"]}, "a"),
        ({"event": ["refunded", "partially_refunded", "paid", "view_return_policy"]}, "a"),
        ({"rating": [30, 50, 55, 100]}, "a"),
        ({"rating": [8, 9, 14, 20]}, "a"),
    ],
)
def test_what_says_no(columns, disliked):
    assert with_standing(load("abcd", **columns), Standing.DISLIKED) == disliked


@pytest.mark.parametrize(
    ("settings", "disliked"),
    [({"min_rating": 4}, "abc"), ({"rating_column": "none"}, ""), ({"recipe": "paper"}, "")],
)
def test_settings_move_the_line(settings, disliked):
    assert with_standing(load("abcd", settings, rating=[1, 2, 3, 5]), Standing.DISLIKED) == disliked


@pytest.mark.parametrize(
    ("ratings", "scale"),
    [
        *(([1, 3, 4, 5] * 100 + [slip], 5) for slip in (10, 99, 5000, -99)),
        ([0, 1] * 300 + [5], 1),
        ([1, 4, 6, 7] * 100, 7),
        ([0] * 900 + [8, 9], 10),
        ([1, 2, 2, 3] * 100 + [400], None),
    ],
)
def test_a_slip_does_not_move_the_scale(ratings, scale):
    assert load("a" * len(ratings), rating=ratings).meaning.scale == scale


def test_ratings_that_first_come_in_an_update_have_their_scale_read():
    later = pd.DataFrame({"user": [f"u{n}" for n in range(20)], "item": "a", "date": "2024-02-01"})
    changes = Changes(later.assign(rating=[1, 4, 5, 5] * 5))
    assert (
        with_standing(apply_changes(load("ab"), Config(), changes)[0], Standing.DISLIKED) == "a" * 5
    )


def test_ratings_that_trickle_in_get_their_scale_once_there_are_enough():
    dataset = load("ab")
    for day in range(4):
        assert dataset.meaning.scale is None
        later = pd.DataFrame({"user": [f"u{day}{n}" for n in range(5)], "item": "a"})
        changes = Changes(later.assign(date=f"2024-02-0{day + 1}", rating=[1, 4, 5, 5, 4]))
        dataset = apply_changes(dataset, Config(), changes)[0]
    assert with_standing(dataset, Standing.DISLIKED) == "a" * 4


@pytest.mark.parametrize("status", ["cancelled", "Refunded", "returned"])
def test_an_order_that_came_to_nothing_leaves_an_earlier_one_alone(status):
    dataset = load(
        "aabbcdd",
        status=["completed", status, "completed", status, status, "completed", status],
        order_id=["1", "2", "3", "3", "4", "5", "credit 5"],
        quantity=[1, 1, 1, 1, 1, 1, -1],
    )
    assert with_standing(dataset, Standing.SEEN) == "a"
    assert with_standing(dataset, Standing.DISLIKED) == "bcd"


def test_only_a_full_return_says_no_and_only_until_the_item_is_bought_again():
    dataset = load("aabbccc", quantity=[2, -2, 2, -1, 1, -1, 1])
    assert with_standing(dataset, Standing.DISLIKED) == "a"
    assert with_standing(dataset, Standing.SEEN) == "bc"


def test_a_second_rating_replaces_the_first_and_is_no_repeat():
    dataset = load("aabbcc", rating=[5, 1, 1, 5, 4, 5])
    assert with_standing(dataset, Standing.SEEN) == "bc"
    assert not dataset.meaning.repeats


def test_a_repeat_is_on_a_later_day():
    assert load("abca").meaning.repeats
    assert not load(
        "abca", date=["2024-01-01", "2024-01-02", "2024-01-03", "2024-01-01"]
    ).meaning.repeats
    assert not load("abca", {"model": "lightgcn"}).meaning.repeats


@pytest.mark.parametrize(
    ("kinds", "settings", "seen"),
    [
        (["view", "cart", "purchase", "view"], {}, "c"),
        (["view", "cart", "purchase", "view"], {"target_events": "cart,purchase"}, "bc"),
        (["blick", "blick", "kauf", "blick"], {}, "c"),
        (["view", "view", "view", "view"], {}, "abcd"),
    ],
)
def test_the_strongest_kind_is_the_target(kinds, settings, seen):
    assert with_standing(load("abcd", settings, event=kinds), Standing.SEEN) == seen


def test_an_absent_target_is_refused():
    with pytest.raises(InputError, match="--target_events names 'buy'"):
        load("ab", {"target_events": "buy"}, event=["view", "purchase"])


def test_an_update_keeps_the_runs_scale():
    later = pd.DataFrame(
        {"user": "bob", "item": ["a", "b"], "rating": [4, 5], "date": "2024-02-01"}
    )
    updated, _ = apply_changes(load("cd", rating=[7, 10]), Config(), Changes(later))
    assert with_standing(updated, Standing.DISLIKED) == "a"
