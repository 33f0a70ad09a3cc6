"""Times the whole `train` command on one worker with one core, and on two with a core each.

    python -m benchmarks.workers --interactions=train.csv.gz --items=items.csv.gz [--flags of train]

It needs Linux and two cores. The workers talk over loopback, and nothing is cached but the encoder.
"""

import json
import os
import socket
import sys
import tempfile
import time
from pathlib import Path

import belightrec_tf as blr
from belightrec_tf.config import Config
from benchmarks.commands import finish, start

TRAIN = Path(__file__).parents[1] / "bin" / "train.py"


def train(count: int, folder: Path) -> float:
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        cluster = {"worker": [f"127.0.0.1:{each.getsockname()[1]}" for each in (a, b)[:count]]}
    (folder / "cache").mkdir(parents=True)
    (folder / "cache" / "encoders").symlink_to(Config().cache_path / "encoders")
    flags = *sys.argv[1:], f"--output_dir={folder}/run", f"--cache_dir={folder}/cache"
    started, workers = time.perf_counter(), []
    for index, core in enumerate(sorted(os.sched_getaffinity(0))[:count]):
        described = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        added = {"TF_CONFIG": described, "CUDA_VISIBLE_DEVICES": "-1", "no_grpc_proxy": "127.0.0.1"}
        workers.append(start("taskset", "-c", core, sys.executable, TRAIN, *flags, **added))
    peaks, seconds = [f"{finish(each):.2f}" for each in workers], time.perf_counter() - started
    stages = json.loads((folder / "run" / "metrics.json").read_bytes())["seconds"]
    print(f"{count}: {seconds:.1f} s, peaks of {' and '.join(peaks)} GB")
    print("  ", ", ".join(f"{name} {each:.1f}" for name, each in stages.items()), flush=True)
    return seconds


def main() -> None:
    if len(os.sched_getaffinity(0)) < 2:
        sys.exit("Two workers need two cores.")
    with tempfile.TemporaryDirectory() as scratch:
        one, two = (train(count, Path(scratch, str(count))) for count in (1, 2))
        alone, shared = (blr.load(Path(scratch, count, "run")).recommend() for count in "12")
    same = len(alone.merge(shared, on=["user_id", "item_id"])) / len(alone)
    print(f"Two are {one / two:.2f} times as fast, and their lists share {same:.2%} of the items")


if __name__ == "__main__":
    main()
