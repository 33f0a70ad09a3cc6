"""Trains RecBole's LightGCN to its own early stop, and writes each user's top 20.

    PEERS/bin/python benchmarks/peers/recbole_run.py train.csv.gz lists.csv

An eighth of the rows validates. The rate and the patience of 10 epochs are RecBole's defaults; its
evaluation gets a large batch, which only makes it faster.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from recbole.trainer import Trainer
from recbole_setup import lightgcn


def main(source: Path, target: Path) -> None:
    started, rows = time.perf_counter(), pd.read_csv(source, dtype=str)
    checks = {"metrics": ["Recall"], "topk": [20], "valid_metric": "Recall@20"}
    config, model, train, valid = lightgcn(rows, 0.125, eval_batch_size=2**23, **checks)
    trainer = Trainer(config, model)

    def show(epoch: int, recall: float) -> None:
        print(f"epoch {epoch}: {recall:.4f}, {time.perf_counter() - started:.0f} s", flush=True)

    trainer.fit(train, valid, verbose=False, callback_fn=show)
    print(f"RecBole stopped after {time.perf_counter() - started:.0f} s")
    model.load_state_dict(torch.load(trainer.saved_model_file, weights_only=False)["state_dict"])
    user_ids, item_ids = (train.dataset.field2id_token[name] for name in ("user_id", "item_id"))
    with torch.no_grad():
        users, items = model.forward()
        scores = users @ items.T
    seen = [
        pd.Index(ids).get_indexer(rows[name])
        for ids, name in ((user_ids, "user_id"), (item_ids, "item_id"))
    ]
    scores[tuple(seen)] = scores[:, 0] = -np.inf
    best = scores.topk(20).indices.numpy()[1:]
    lists = {"user_id": user_ids[1:].repeat(20), "rank": np.tile(np.arange(1, 21), len(best))}
    pd.DataFrame(lists | {"item_id": item_ids[best.ravel()]}).to_csv(target, index=False)


if __name__ == "__main__":
    main(Path(sys.argv.pop(1)).resolve(), Path(sys.argv.pop(1)).resolve())
