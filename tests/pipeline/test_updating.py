import errno
import io
import zipfile

import numpy as np
import pandas as pd
import pytest

import belightrec_tf as blr
from belightrec_tf.pipeline.stages import Stages
from belightrec_tf.runs import store

NEW_ITEMS = pd.DataFrame(
    {
        "item_id": [f"new-{n}" for n in range(5)],
        "title": ["dragon wizard", "bake oven", "rocket orbit", "garden rose", "ship sail"],
    }
)
NEW_ROWS = pd.DataFrame({"user_id": "a-newcomer", "item_id": [f"item-5-0{n}" for n in range(6)]})
CHANGES = {"remove_users": ["user-007"], "remove_items": ["item-3-11"]}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def unpacked(path):
    data = path.read_bytes()
    if path.suffix == ".parquet":
        data += pd.read_parquet(path).to_csv().encode()
    if path.suffix == ".npz":
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            data += b"".join(map(archive.read, archive.namelist()))
    return data.replace(b"\0", b"")  # NumPy pads the characters of a string to four bytes.


@pytest.fixture(scope="module")
def updated(shop_run):
    return blr.load(shop_run).update(NEW_ROWS, NEW_ITEMS, **CHANGES)


def test_new_items_are_ranked_from_their_text(updated):
    lists = updated.recommend([f"user-00{n}" for n in range(5)], allow=NEW_ITEMS["item_id"])
    assert len(lists) == 25
    assert lists["item_id"][lists["rank"] == 1].tolist() == NEW_ITEMS["item_id"].tolist()
    assert "new-1" in set(updated.recommend("user-001", k=25)["item_id"])
    assert updated.recommend_for("new-2", k=5)["item_id"].str.startswith("item-2").all()
    assert updated.search("bake oven")["item_id"][0] == "new-1"


def test_users_keep_their_tastes_though_their_numbers_moved(updated):
    best = updated.recommend(["a-newcomer", "user-000", "user-008", "user-149"], k=1)
    assert best["title"].str.split().str[0].tolist() == ["piano", "dragon", "rocket", "piano"]
    assert "has been updated since" in updated.summary()


def test_the_same_update_twice_changes_nothing(updated, tmp_path):
    updated.save(tmp_path / "run")
    again = blr.load(tmp_path / "run")
    before = again.run
    assert again.update(NEW_ROWS, NEW_ITEMS, **CHANGES).run is before


def test_removed_ids_are_in_no_file_in_or_beside_the_run(updated, run_copy):
    def traces():
        files = [path for path in run_copy.parent.rglob("*") if path.is_file()]
        words = b"user-007", b"item-3-11", b"volume3x11"
        return {word for path in files for word in words if word in unpacked(path)}

    assert len(traces()) == 3
    updated.save(run_copy)
    assert traces() == set()
    assert blr.load(run_copy).recommend("user-007")["fallback"].all()


def test_an_older_or_a_sister_state_does_not_replace_an_updated_run(updated, shop_run, run_copy):
    updated.save(run_copy)
    other = blr.load(shop_run)
    with pytest.raises(blr.InputError, match="--overwrite"):
        other.save(run_copy)
    other.update(items=pd.DataFrame({"item_id": ["item-0-00"], "available": False}))
    with pytest.raises(blr.InputError, match="--overwrite"):
        other.save(run_copy)


def test_a_failed_update_leaves_the_recommender_and_the_folder_whole(
    updated, run_copy, monkeypatch
):
    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    files, recommender = contents(run_copy), blr.load(run_copy)
    before, weights = recommender.run, recommender.run.weights[0].copy()
    with pytest.raises(blr.InputError, match="no interactions"):
        recommender.update(remove_users=before.dataset.users)
    monkeypatch.setattr(Stages, "refit", full_disk)
    with pytest.raises(OSError, match="No space"):
        recommender.update(NEW_ROWS, **CHANGES)
    assert recommender.run is before
    np.testing.assert_array_equal(before.weights[0], weights)
    monkeypatch.setattr(store, "write_arrays", full_disk)
    with pytest.raises(OSError, match="No space"):
        updated.save(run_copy)
    assert contents(run_copy) == files
    assert [path for path in run_copy.parent.iterdir() if path.is_dir()] == [run_copy]


def test_text_can_be_added_to_a_run_that_had_none(shop, caplog):
    caplog.set_level("INFO", "belightrec_tf")
    empty = shop[1].assign(title="")
    recommender = blr.train(shop[0], empty, encoder="none", max_epochs=6, width=16, test_share=0)
    assert "interactions alone" in caplog.text
    with pytest.raises(blr.InputError, match="no item text"):
        recommender.search("oven")
    recommender.update(items=pd.concat([shop[1], NEW_ITEMS]))
    assert recommender.search("bake oven")["item_id"][0] == "new-1"
    best = recommender.recommend(["user-000", "user-003"], k=1, allow=NEW_ITEMS["item_id"])
    assert best["item_id"].tolist() == ["new-0", "new-3"]


def test_many_later_rows_choose_the_blend_anew_and_a_few_leave_it(grocer, grocer_run, monkeypatch):
    monkeypatch.setattr("belightrec_tf.pipeline.updating.LEAST_LATER_USERS", 20)
    later, before = grocer[grocer["date"] >= "2024-04-20"], blr.load(grocer_run).run
    assert blr.Recommender(before).update(later[:30]).run.blend == before.blend
    after = blr.Recommender(before).update(later).run
    assert after.blend.weights != before.blend.weights
    assert after.metrics["chosen"]["blend"] == after.blend.weights
    assert len(after.dataset.events) == len(grocer) and not after.dataset.events["part"].any()


def test_small_updates_count_at_once_and_are_trained_on_when_they_add_up(run_copy):
    weights = [blr.load(run_copy).run.weights[0]]
    for day in range(3):  # Each is under half a percent of the rows.
        with blr.updating(run_copy) as recommender:
            recommender.update(NEW_ROWS.assign(user_id=f"zed-{day}"))
        assert recommender.recommend(f"zed-{day}", k=1)["item_id"][0].startswith("item-5")
        weights.append(recommender.run.weights[0])
    moved = [not np.array_equal(each[-150:], weights[0][-150:]) for each in weights[1:]]
    assert moved == [False, False, True] and recommender.metrics["untrained_pairs"] == 0
