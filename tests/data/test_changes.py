import pandas as pd
import pytest

from belightrec_tf.config import Config
from belightrec_tf.data.changes import apply_changes
from belightrec_tf.data.dataset import Part
from belightrec_tf.data.loading import load_dataset
from belightrec_tf.errors import InputError

CONFIG = Config(user_column="who", item_column="what", min_rating=3, test_share=0.5)


@pytest.fixture(scope="module")
def dataset():
    log = pd.DataFrame(
        {"who": ["ann", "ann", "bob"], "what": [1, 2, 2], "rating": 5, "timestamp": [1, 2, 3]}
    )
    items = pd.DataFrame({"what": [1, 2], "title": ["Tea", "Jam"], "summary": ["Green", "Red"]})
    return load_dataset(CONFIG, log, items, test_interactions=log)


def rows_of(dataset):
    return [
        (dataset.users[row.user], dataset.items.index[row.item], row.time, row.liked)
        for row in dataset.rows.itertuples()
    ]


def test_new_rows_under_other_names_are_taken_in_once(dataset):
    log = pd.DataFrame({"user": ["al", "ann"], "sku": [0, 1], "stars": [5, 1], "timestamp": 9})
    items = pd.DataFrame({"sku": [0], "name": ["Figs"]})
    once = apply_changes(dataset, CONFIG, log, items)
    twice = apply_changes(once, CONFIG, log, items)
    expected = [("al", "0", 9, 1), ("ann", "1", 1, 0), ("ann", "2", 2, 1), ("bob", "2", 3, 1)]
    assert rows_of(once) == rows_of(twice) == expected
    pd.testing.assert_frame_equal(once.items, twice.items)
    assert list(once.items["text"]) == ["Figs", "Tea Green", "Jam Red"]
    assert set(once.rows["part"]) == {Part.TRAIN}
    assert once.given_test is None


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"available": False}, ["Tea", "Tea Green", False]),
        ({"title": "Chai"}, ["Chai", "Chai Green", True]),
        ({"description": "Black", "title": None}, ["Tea", "Tea Black", True]),
    ],
)
def test_what_an_item_table_lacks_keeps_its_value(dataset, columns, expected):
    items = apply_changes(dataset, CONFIG, items=pd.DataFrame({"item_id": [1], **columns})).items
    assert items.to_numpy().tolist() == [expected, ["Jam", "Jam Red", True]]


def test_an_unavailable_item_stays_so_when_its_text_changes(dataset):
    for columns in ({"available": 0}, {"title": "Chai"}):
        dataset = apply_changes(dataset, CONFIG, items=pd.DataFrame({"id": [1], **columns}))
    assert list(dataset.items["available"]) == [False, True]


def test_new_items_need_match_nothing(dataset):
    changed = apply_changes(dataset, CONFIG, items=pd.DataFrame({"id": [7], "title": "Figs"}))
    assert list(changed.items["title"]) == ["Tea", "Jam", "Figs"]


def test_row_numbers_beside_new_ids_overwrite_no_item(dataset):
    items = pd.DataFrame({"id": [1, 2], "item_id": [7, 8], "title": "Figs"})
    with pytest.raises(InputError, match="--item_table_column"):
        apply_changes(dataset, CONFIG, items=items)


def test_removed_ids_are_gone_everywhere(dataset, caplog):
    changed = apply_changes(dataset, CONFIG, remove_users=["bob", "nobody"], remove_items=1)
    assert rows_of(changed) == [("ann", "2", 2, True)]
    assert changed.shape == (1, 1)
    assert "bob" not in " ".join(changed.notes) + caplog.text
    assert "1 of the 2 users to remove are unknown" in caplog.text


def test_removing_everyone_is_refused(dataset):
    with pytest.raises(InputError, match="no interactions"):
        apply_changes(dataset, CONFIG, remove_users=["ann", "bob"])
