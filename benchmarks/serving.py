"""Times an export in a C++ session, as TF Serving runs it, beside an exact faiss search.

    python -m benchmarks.serving --folder=scratch/serving --peer_python=PYTHON_WITH_FAISS

It trains the default model briefly on made-up data, and keeps the run and the export in `--folder`
for the next time. faiss searches the same vectors, but has no ids, item-item links or seen items.
The export's times include turning its replies into Python strings, and no network or JSON.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

K, BATCH = 20, 256


def prepare(folder: Path, items: int) -> None:
    import belightrec_tf as blr
    from benchmarks.made_up import made_up_tables

    log, catalogue = made_up_tables(users=items, items=items, rows=20 * items)
    random = np.random.default_rng(0)
    log["order_id"] = log["user_id"] + random.integers(5, size=len(log)).astype(str)
    for name, count in ("category", 10), ("brand", 200):
        catalogue[name] = [f"{name} {n}" for n in random.integers(count, size=items)]
    recommender = blr.train(log, catalogue, encoder="none", max_epochs=3, output_dir=folder / "run")
    run = recommender.run
    ids = {"user_ids": run.dataset.users, "item_ids": run.dataset.items.index}
    np.savez(
        folder / "vectors.npz",
        users=run.tables.user_vectors,
        items=run.tables.item_vectors,
        **{name: each.to_numpy().astype(bytes) for name, each in ids.items()},
    )
    recommender.export(folder / "export", K)


def report(name: str, answer: Callable[[np.ndarray], object], count: int, requests: int) -> None:
    """`answer` takes the numbers of some rows, each under `count`."""

    def seconds(calls: int, size: int) -> np.ndarray:
        times = []
        for rows in np.random.default_rng(0).integers(count, size=(calls + 5, size)):
            start = time.perf_counter()
            answer(rows)
            times.append(time.perf_counter() - start)
        return np.array(times[5:])

    median, worst = np.percentile(seconds(requests, 1) * 1000, [50, 99])
    rate = BATCH / seconds(max(requests // 100, 1), BATCH).mean()
    print(f"{name:22} {median:9.2f} {worst:9.2f} {rate:14,.0f}", flush=True)


def time_export(folder: Path, requests: int) -> None:
    from tests.serving.c_api import Session

    session, stored = Session(folder / "export" / "1"), np.load(folder / "vectors.npz")
    users, items = stored["user_ids"], stored["item_ids"]
    random = np.random.default_rng(1)

    def lists(length: int) -> np.ndarray:
        return np.array([b"\n".join(row) for row in random.choice(items, (len(users), length))])

    ten = lists(10)
    columns = {"user_id": users, "item_id": items, "history": ten, "deny": ten[::-1]}
    columns |= {"candidates": lists(100), "allow": np.full(len(users), b"*")}
    rules = {"where": b"category=category 1,category 2", "at_most": b"brand=2", "k": K}
    columns |= {name: np.full(len(users), rule) for name, rule in rules.items()}
    columns["basket"] = lists(3)
    print(f"{len(items):,} items, TensorFlow {session.tf.TF_Version().decode()}")
    print(f"{'':22} median ms    p99 ms  rows/s by {BATCH}")
    for signature in sorted(session.signatures):

        def answer(rows: np.ndarray, signature: str = signature) -> object:
            names = session.signatures[signature][0][0]
            return session.run(signature, **{name: columns[name][rows].tolist() for name in names})

        report(signature, answer, len(users), requests)


def time_faiss(folder: Path, requests: int) -> None:
    import faiss

    stored = np.load(folder / "vectors.npz")
    users, index = stored["users"], faiss.IndexFlatIP(stored["items"].shape[1])
    index.add(stored["items"])
    report(
        f"faiss {faiss.__version__}",
        lambda rows: index.search(users[rows], K),
        len(users),
        requests,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--items", type=int, default=32_000)
    parser.add_argument("--requests", type=int, default=2000)
    parser.add_argument("--peer_python", default=sys.executable, help="A Python with faiss-cpu.")
    parser.add_argument("--as_peer", action="store_true", help=argparse.SUPPRESS)
    flags = parser.parse_args()
    folder = flags.folder / str(flags.items)
    if flags.as_peer:
        time_faiss(folder, flags.requests)
        return
    if not (folder / "export" / "1").exists():
        # Apart, since this process must not import TensorFlow.
        worker = multiprocessing.get_context("spawn").Process(
            target=prepare, args=(folder, flags.items)
        )
        worker.start()
        worker.join()
        if worker.exitcode:
            sys.exit(worker.exitcode)
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    time_export(folder, flags.requests)
    subprocess.run([flags.peer_python, __file__, *sys.argv[1:], "--as_peer"], check=True)


if __name__ == "__main__":
    main()
