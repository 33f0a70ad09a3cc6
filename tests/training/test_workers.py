"""Two worker processes on loopback, each in a folder of its own as on two machines."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import belightrec_tf as blr

SETTINGS = {"width": 7, "layers": 1, "check_every": 1, "patience": 2, "max_epochs": 6}
SETTINGS |= {"encoder": str(Path(__file__).parents[2] / "testdata/tiny_bert"), "max_tokens": 32}
SETTINGS |= {"cache_dir": "cache", "take_in": False}
SMALL_PIECES = {
    "belightrec_tf.training.checkpoint": {"STEPS_A_QUESTION": 1},
    "belightrec_tf.cluster": {"WORDS_AT_ONCE": 5000},
    "belightrec_tf.hybrid.neighbourhoods": {"SMALLEST": 45, "LARGEST": 45},
    "belightrec_tf.scoring.ranker": {"BATCH_CELLS": 2**16},
    "belightrec_tf.text.similarity": {"BLOCK_SCORES": 500},
}
WORKER = """
import importlib, json, logging, os, signal, sys
import belightrec_tf as blr
from belightrec_tf.runtime.startup import start_tensorflow
start_tensorflow()
from belightrec_tf.hybrid import neighbourhoods
from belightrec_tf.training import checkpoint, replicas

logging.basicConfig(format="%(message)s")
logging.getLogger("belightrec_tf").setLevel("INFO")
checkpoint.LEAST_SECONDS = checkpoint.WORK_PER_WRITE = 0
settings, fatal = json.loads(sys.argv[1]), int(sys.argv[2])
for module, values in json.loads(sys.argv[3]).items():
    vars(importlib.import_module(module)).update(values)
state, inverse, solved = replicas.Replicas.state, neighbourhoods.last_rows_of_inverse, []
neighbourhoods.last_rows_of_inverse = lambda *a: solved.append(a[2]) or inverse(*a)

def counted(self):
    self.writes = getattr(self, "writes", 0) + 1
    if self.writes == fatal:
        os.kill(os.getpid(), signal.SIGKILL)
    return state(self)

replicas.Replicas.state = counted
for rows in "rows.csv", "rows.csv", "others.csv", "the chief's.csv":
    try:
        recommender = blr.train(rows, "items.csv", output_dir="run", **settings)
        print(json.dumps([recommender.recommend(k=3)["item_id"].tolist(), sum(solved)]))
    except blr.InputError as error:
        print(json.dumps(str(error)))
        if "lost" in str(error):
            break
"""


def run_workers(folders, fatal_write=0):
    """What each printed and logged. The second is killed during a stage's nth checkpoint."""
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        cluster = {"worker": [f"127.0.0.1:{each.getsockname()[1]}" for each in (a, b)]}
    workers = []
    for index, folder in enumerate(folders):
        described = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        added = {"TF_CONFIG": described, "PYTHONPATH": str(Path(__file__).parents[2])}
        arguments = SETTINGS, fatal_write * index, SMALL_PIECES
        workers.append(
            subprocess.Popen(
                [sys.executable, "-c", WORKER, *map(json.dumps, arguments)],
                cwd=folder,
                env=os.environ | added | {"no_grpc_proxy": "127.0.0.1"},
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
        )
    try:
        return [worker.communicate(timeout=300) for worker in workers]
    finally:
        for worker in workers:
            worker.kill()


def test_workers_share_the_work_go_on_after_a_loss_and_match_one_device(
    shop, tmp_path, monkeypatch
):
    chief, other = folders = tmp_path / "chief", tmp_path / "other"
    for place, folder in enumerate(folders):
        folder.mkdir()
        shop[0].to_csv(folder / "rows.csv", index=False)
        shop[0][place:].to_csv(folder / "others.csv", index=False)
        shop[1].to_csv(folder / "items.csv", index=False)
    shop[0].to_csv(chief / "the chief's.csv", index=False)

    (printed, _), _ = run_workers(folders, fatal_write=3)
    assert "A worker was lost" in printed
    assert not (chief / "run").exists()

    (printed, log), (heard, _) = run_workers(folders)
    assert "Training on 2 " in log and "Encoding" not in log
    assert "goes on from its checkpoint at step 2" in log
    assert "already holds this run" in log
    first, second = ([*map(json.loads, each.splitlines())] for each in (printed, heard))
    assert first[0][0] == first[1][0] == second[0][0] == second[1][0]
    assert 0.5 < first[0][1] / second[0][1] < 2
    assert first[2] == second[2] and "Worker 1 has other data or settings" in first[2]
    assert "Worker 1 stopped" in first[3] and second[3] in first[3]
    assert not (other / "run").exists()

    for module, values in SMALL_PIECES.items():
        for name, value in values.items():
            monkeypatch.setattr(f"{module}.{name}", value)
    two, one = blr.load(chief / "run"), blr.train(*shop, **SETTINGS | {"cache_dir": tmp_path})
    for name in "steps", "text_weight":
        assert two.metrics["chosen"][name] == one.metrics["chosen"][name]
    losses = [[check["loss"] for check in each.metrics["curve"]] for each in (two, one)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-5)
    np.testing.assert_allclose(two.run.text.bert, one.run.text.bert, atol=1e-6)
    np.testing.assert_allclose(two.run.weights[0], one.run.weights[0], atol=1e-3)
    assert (one.recommend(k=3)["item_id"] == first[0][0]).mean() > 0.97
