import json
import pickle
import shutil
import zlib

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import belightrec_tf as blr
from belightrec_tf.hybrid.signals import SIGNALS

STORED = [
    "tables.npz",
    "weights.npz",
    "text.npz",
    "users.parquet",
    "items.parquet",
    "events.parquet",
]


def change_manifest(folder, **changes):
    manifest = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps(manifest | changes))
    return manifest


@pytest.mark.parametrize("folder", ["format_1", "format_2"])
def test_a_run_of_each_format_still_opens(testdata, folder):
    """`belightrec train` made each from loans.csv and format_1/items.csv, with `--encoder=none
    --width=4`, and `belightrec recommend` wrote lists.csv. With ALWAYS_FITTED at 0, the second
    has the fits.npz of a large run.
    """
    expected = pd.read_csv(testdata / folder / "lists.csv", dtype=str, keep_default_na=False)
    lists = blr.load(testdata / folder / "run").recommend()
    for name in "user_id", "item_id", "title":
        assert lists[name].tolist() == expected[name].tolist()
    np.testing.assert_allclose(lists["score"], expected["score"].astype(float), rtol=1e-4)


def test_a_run_of_format_2_updates_from_its_fits(testdata):
    old = blr.load(testdata / "format_2/run")
    assert {"users", "text"} <= old.run.fits.keys() and old.run.nearest is not None
    first, *_, last = old.run.dataset.items.index
    old.update(pd.DataFrame({"user_id": "new", "item_id": [first, last]}))
    assert set(old.recommend("new")["item_id"]) == set(old.run.dataset.items.index[1:-1])


def test_a_run_of_format_1_updates_saves_and_exports(testdata, tmp_path):
    folder = shutil.copytree(testdata / "format_1/run", tmp_path / "run")
    old = blr.load(folder)
    user, (first, *_, last) = old.run.dataset.users[0], old.run.dataset.items.index
    served = tf.saved_model.load(old.export(tmp_path / "served", k=2)).signatures["serving_default"]
    listed = served(user_id=tf.constant([user]))["item_id"].numpy()[0].astype(str)
    assert listed.tolist() == old.recommend(user, k=2)["item_id"].tolist()
    with blr.updating(folder) as recommender:
        recommender.update(pd.DataFrame({"user_id": "new", "item_id": [first, last]}))
    again = blr.load(folder)
    assert change_manifest(folder)["format"] == 2
    assert not (folder / "rows.parquet").exists()
    assert len(again.run.dataset.events) == len(old.run.dataset.events) + 2
    assert set(again.run.blend.weights) == set(old.run.blend.weights) <= set(SIGNALS)
    assert not {first, last} & set(again.recommend("new")["item_id"])


@pytest.mark.parametrize("name", [*STORED, "metrics.json", "run.json"])
def test_a_cut_off_or_missing_file_is_named(run_copy, name):
    (run_copy / name).write_bytes((run_copy / name).read_bytes()[:-20])
    with pytest.raises(blr.InputError, match=f"damaged: {name}"):
        blr.load(run_copy)
    (run_copy / name).unlink()
    with pytest.raises(blr.InputError, match=name):
        blr.load(run_copy)


@pytest.mark.parametrize("name", STORED)
def test_one_changed_bit_is_noticed_even_in_a_header(run_copy, name):
    whole = (run_copy / name).read_bytes()
    for place in [*range(60, 130, 3), len(whole) // 2]:
        (run_copy / name).write_bytes(
            whole[:place] + bytes([whole[place] ^ 2]) + whole[place + 1 :]
        )
        with pytest.raises(blr.InputError, match=f"damaged: {name}"):
            blr.load(run_copy)


@pytest.mark.parametrize("change", [{"format": "1"}, {"lineage": []}, {"settings": 1}])
def test_a_manifest_that_makes_no_sense_is_damage(run_copy, change):
    change_manifest(run_copy, **change)
    with pytest.raises(blr.InputError, match="is damaged"):
        blr.load(run_copy)


def test_a_newer_format_asks_for_an_upgrade(run_copy):
    change_manifest(run_copy, format=99, lineage=None)
    with pytest.raises(blr.InputError, match="format 99.*Upgrade"):
        blr.load(run_copy)


def test_a_newer_setting_asks_for_an_upgrade(run_copy):
    change_manifest(run_copy, settings=change_manifest(run_copy)["settings"] | {"newer": 1})
    with pytest.raises(blr.InputError, match="setting 'newer'.*Upgrade"):
        blr.load(run_copy)


def test_a_run_remembers_its_columns(recommender):
    assert recommender.run.dataset.resolved == {
        "user_column": "user_id",
        "item_column": "item_id",
        "item_table_column": "item_id",
        "title_column": "title",
    }


def test_a_folder_that_is_no_run_is_refused(tmp_path):
    (tmp_path / "file").touch()
    for path in tmp_path, tmp_path / "missing", tmp_path / "file":
        with pytest.raises(blr.InputError, match="is not a run"):
            blr.load(path)


def test_a_run_holds_no_pickle_and_one_put_there_is_not_opened(run_copy, monkeypatch):
    assert {path.suffix for path in run_copy.iterdir()} <= {".json", ".npz", ".parquet", ".html"}
    for name in "load", "loads":
        monkeypatch.setattr(pickle, name, lambda *_, **__: pytest.fail("A pickle was opened."))
    blr.load(run_copy)
    np.savez(run_copy / "weights.npz", np.array([{}], object))
    checksum = {"weights.npz": zlib.crc32((run_copy / "weights.npz").read_bytes())}
    change_manifest(run_copy, checksums=change_manifest(run_copy)["checksums"] | checksum)
    with pytest.raises(blr.InputError, match="damaged: weights.npz"):
        blr.load(run_copy)


def test_a_run_may_be_moved(run_copy, recommender, tmp_path):
    moved = blr.load(shutil.move(run_copy, tmp_path / "else [where]"))
    pd.testing.assert_frame_equal(moved.search("oven"), recommender.search("oven"))
