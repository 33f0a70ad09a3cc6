"""Updates of a catalogue that counts as large, which reuse most of the run."""

import numpy as np
import pandas as pd
import pytest

import belightrec_tf as blr
from belightrec_tf.hybrid import neighbourhoods
from belightrec_tf.pipeline import earlier
from belightrec_tf.text.similarity import nearest_items


@pytest.fixture(scope="module", autouse=True)
def large():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"SMALLEST": 60, "LARGEST": 60, "ALWAYS_FITTED": 15}.items():
            patch.setattr(neighbourhoods, name, value)
        patch.setattr(earlier, "MOST_REWRITTEN", 0.05)
        yield


@pytest.fixture(scope="module")
def folder(shop, quick, tmp_path_factory, large):
    rows = shop[0].assign(order_id=shop[0]["user_id"])
    path = tmp_path_factory.mktemp("large") / "run"
    blr.train(rows, shop[1], output_dir=path, **quick)
    return path


def rows_of(*pairs):
    return pd.DataFrame(pairs, columns=["user_id", "item_id"]).assign(order_id="new")


def by_id(run, name):
    fit, ids = run.fits[name], run.dataset.items.index
    matrix = np.zeros((len(ids),) * 2)
    np.add.at(matrix, (np.arange(len(ids))[:, None], fit.targets), fit.weights[0])
    return pd.DataFrame(matrix, ids, ids)


def test_a_small_day_fits_its_own_items_again_and_keeps_the_rest(folder, tmp_path):
    shop = blr.load(folder)
    before = shop.run
    shop.update(
        rows_of(("user-000", "a-first"), ("user-000", "item-3-00"), ("user-006", "a-first"))
    )
    shop.save(tmp_path / "run")
    after = blr.load(tmp_path / "run").run
    assert after.fits.keys() == {"users", "orders", "text"}
    for name in after.fits:
        old, new = by_id(before, name), by_id(after, name)
        np.testing.assert_array_equal(new, by_id(shop.run, name))
        same = (new.loc[old.index, old.index] == old).all(axis=1).mean()
        assert same == 1 if name == "text" else 0.5 < same < 1
    assert by_id(after, "users").loc["a-first"].idxmax().startswith("item-0")


def test_small_days_never_leave_the_weights_far_behind(folder):
    shop, random = blr.load(folder), np.random.default_rng(0)
    users, items = shop.run.dataset.users, shop.run.dataset.items.index
    for _ in range(5):
        shop.update(rows_of(*zip(random.choice(users, 5), random.choice(items, 5), strict=True)))
        counts = shop.run.dataset.log().interactions.sum(axis=0)
        behind = np.abs(counts - shop.run.fits["users"].counts).sum()
        assert behind <= neighbourhoods.MOST_STALE * counts.sum()


@pytest.mark.parametrize("gone", [{"remove_users": "user-000"}, {"remove_items": "item-2-03"}])
def test_a_removal_fits_every_item_again(folder, gone):
    run = blr.load(folder).update(**gone).run
    counts = run.dataset.log().interactions.sum(axis=0)
    np.testing.assert_array_equal(run.fits["users"].counts, counts)
    new = by_id(run, "users")
    old = by_id(blr.load(folder).run, "users").loc[new.index, new.index]
    assert (new == old).all(axis=1).mean() < 0.05


def test_new_and_changed_texts_find_the_neighbours_of_a_whole_search(folder):
    titles = {"a-first": "piano duet volume5x3", "item-0-00": "ship sail volume4x7"}
    items = pd.DataFrame(titles.items(), columns=["item_id", "title"])
    before = blr.load(folder).run
    run = blr.load(folder).update(items=items).run
    np.testing.assert_allclose(
        run.nearest.value, nearest_items(run.text, run.config).value, atol=0.03
    )
    weights = by_id(run, "text")
    for item, twin in ("a-first", "item-5-03"), ("item-0-00", "item-4-07"):
        assert weights.loc[item].idxmax() == twin and weights.loc[twin].idxmax() == item
    assert np.abs(weights["item-0-00"].filter(like="item-0")).max() < 1e-4
    untouched = before.dataset.items.index[before.dataset.items.index.str.startswith("item-2")]
    assert weights.loc[untouched, untouched].stack().corr(
        by_id(before, "text").loc[untouched, untouched].stack()
    ) == pytest.approx(1, abs=0.05)
