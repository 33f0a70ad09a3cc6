"""Accuracy when things are new or changed: users, items, useless texts, and later rows.

    python -m benchmarks.changes DATA_FOLDER new_users new_items shuffled_texts update small_days

The folder holds train.csv.gz, test.csv.gz and any items.csv.gz. With --develop, a fifth of the
training rows stands in for the test file, which is then never read.
"""

import argparse
import math
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import pandas as pd

import belightrec_tf as blr


class Tables(NamedTuple):
    train: pd.DataFrame
    test: pd.DataFrame
    items: pd.DataFrame | None


def read_tables(folder: Path, develop: bool) -> Tables:
    def read(name: str) -> pd.DataFrame:
        return pd.read_csv(folder / f"{name}.csv.gz", dtype=str, keep_default_na=False)

    train, items = read("train"), read("items") if (folder / "items.csv.gz").exists() else None
    if not develop:
        return Tables(train, read("test"), items)
    held = latest(train, 0.2) if "timestamp" in train else a_share(train.index.to_series(), 0.2)
    return Tables(train[~held], train[held], items)


def a_share(ids: pd.Series, share: float) -> pd.Series:
    return ids.isin(ids.drop_duplicates().sample(frac=share, random_state=0))


def latest(rows: pd.DataFrame, share: float) -> pd.Series:
    return rows["timestamp"].astype(float).rank(pct=True, method="first") > 1 - share


def recalls(lists: pd.DataFrame, test: pd.DataFrame) -> pd.Series:
    """Each test user's recall."""
    found = test.drop_duplicates(["user_id", "item_id"]).merge(
        lists, on=["user_id", "item_id"], how="left"
    )
    return found["rank"].notna().groupby(found["user_id"]).mean()


def fitted(train: pd.DataFrame, items: pd.DataFrame | None) -> "blr.Recommender":
    return blr.train(train, items, test_share=0)


def of_known_users(test: pd.DataFrame, train: pd.DataFrame) -> pd.DataFrame:
    return test[test["user_id"].isin(train["user_id"].unique())]


def new_users(data: Tables) -> dict[str, float]:
    """A tenth of the users are left out of training, and given as a history."""
    left_out = a_share(data.train["user_id"], 0.1)
    histories = data.train[left_out].groupby("user_id")["item_id"].agg(list).to_dict()
    test = of_known_users(data.test, data.train[left_out])
    trained = recalls(fitted(data.train, data.items).recommend(histories), test).mean()
    new = recalls(fitted(data.train[~left_out], data.items).recommend_for(histories), test).mean()
    return {"trained on": trained, "as a history": new, "ratio": new / trained}


def new_items(data: Tables) -> dict[str, float]:
    """A tenth of the items lose all their rows, which become the rows to find."""
    new = data.items["item_id"][a_share(data.items["item_id"], 0.1)]
    train = data.train[~data.train["item_id"].isin(new)]
    test = of_known_users(data.test[data.test["item_id"].isin(new)], train)
    recommender = fitted(train, data.items)
    lists, dataset = recommender.recommend(), recommender.run.dataset
    figures = {
        "among new items": recalls(recommender.recommend(allow=new), test).mean(),
        "in the full catalogue": recalls(lists, test).mean(),
        "all test rows": recalls(lists, of_known_users(data.test, train)).mean(),
        "their share of the lists": lists["item_id"].isin(new).mean(),
    }
    taken, places = dataset.log().interactions, dataset.items.index.get_indexer(new)
    for name in "tfidf", "bert":
        vectors = getattr(recommender.run.text, name)
        scores = taken @ vectors @ vectors[places].T
        best = np.argsort(-(scores if name == "bert" else scores.toarray()), axis=1)[:, :20]
        profile = {"user_id": dataset.users.repeat(20), "item_id": new.to_numpy()[best.ravel()]}
        figures[f"{name} profile"] = recalls(pd.DataFrame(profile | {"rank": 1}), test).mean()
    return figures


def shuffled_texts(data: Tables) -> dict[str, float]:
    shuffled = data.items.assign(item_id=data.items["item_id"].sample(frac=1, random_state=0).array)
    test, recommender = of_known_users(data.test, data.train), fitted(data.train, shuffled)
    wrong = recalls(recommender.recommend(), test)
    none = recalls(fitted(data.train, None).recommend(), test)
    return {
        "shuffled": wrong.mean(),
        "no text": none.mean(),
        "95% margin of the gap": 1.96 * (wrong - none).sem(),
        "weight of B": recommender.config.weight_of_b,
    }


def update(data: Tables) -> dict[str, float]:
    """The latest tenth of the training rows arrives after training."""
    late, test = latest(data.train, 0.1), of_known_users(data.test, data.train)
    recommender = fitted(data.train[~late], data.items)
    figures = {"before": recalls(recommender.recommend(test["user_id"]), test).mean()}
    for name, work in {
        "updated": lambda: recommender.update(data.train[late]),
        "fresh fit": lambda: fitted(data.train, data.items),
    }.items():
        started = time.perf_counter()
        result = work()
        figures[f"{name}, seconds"] = time.perf_counter() - started
        figures[name] = recalls(result.recommend(), test).mean()
    return figures


def small_days(data: Tables) -> dict[str, float]:
    """The latest 2.5% of the rows arrive in ten updates, with and without an update's shortcuts."""
    from belightrec_tf.hybrid import neighbourhoods
    from belightrec_tf.pipeline import updating

    test, late = of_known_users(data.test, data.train), latest(data.train, 0.025)
    first = fitted(data.train[~late], data.items)

    def updated() -> pd.Series:
        recommender = blr.Recommender(first.run)
        for day in range(10, 0, -1):
            rows = latest(data.train, day * 0.0025) & ~latest(data.train, (day - 1) * 0.0025)
            recommender.update(data.train[rows], force=True)
        return recalls(recommender.recommend(), test)

    found = {"before": recalls(first.recommend(test["user_id"]), test), "updated": updated()}
    with (
        mock.patch.object(neighbourhoods, "ALWAYS_FITTED", math.inf),
        mock.patch.object(updating, "LEAST_TRAINED_SHARE", 0),
    ):
        found["no shortcuts"] = updated()
    found["fresh fit"] = recalls(fitted(data.train, data.items).recommend(), test)
    margin = 1.96 * (found["updated"] - found["no shortcuts"]).sem()
    return {name: each.mean() for name, each in found.items()} | {"95% margin": margin}


def refitting(data: Tables) -> dict[str, float]:
    """LightGCN after the protocol's two refits, and trained afresh on all rows for as long."""
    test = of_known_users(data.test, data.train)
    refitted = blr.train(data.train, model="lightgcn")
    epochs = round(max(refitted.metrics["curve"], key=lambda check: check["recall"])["epoch"])
    fresh = blr.train(data.train, model="lightgcn", test_share=0, valid_share=0, max_epochs=epochs)
    both = {"refitted": refitted, "fresh fit": fresh}
    return {name: recalls(each.recommend(), test).mean() for name, each in both.items()}


def main() -> None:
    every = new_users, new_items, shuffled_texts, update, small_days, refitting
    cases = {case.__name__: case for case in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="+", choices=cases)
    parser.add_argument("--develop", action="store_true")
    options = parser.parse_args()
    data = read_tables(options.folder, options.develop)
    for name in options.cases:
        figures = ", ".join(f"{key} {value:.4f}" for key, value in cases[name](data).items())
        print(f"{options.folder.name} {name}: {figures}", flush=True)


if __name__ == "__main__":
    main()
