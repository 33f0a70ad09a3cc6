"""Time and peak memory of each stage of a default run, on made-up tables. Linux only.

    python -m benchmarks.scale --folder=scratch/small
    python -m benchmarks.scale --folder=scratch/large --times=10

`--times=1` is the size of the paper's AmazonBook. Made-up vectors stand in for the encoder's, as if
they were cached. The tables and the run stay in `--folder`, for `benchmarks.surface`.
"""

import argparse
import collections
import contextlib
import multiprocessing
import re
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

from belightrec_tf import api
from belightrec_tf.runs.folder import checkpoint_folder
from belightrec_tf.runtime.startup import start_tensorflow
from benchmarks.made_up import made_up_tables, made_up_vectors

USERS, ITEMS, ROWS = 27_034, 32_157, 992_700


def write_tables(folder: Path, times: int) -> None:
    interactions, items = made_up_tables(USERS * times, ITEMS * times, ROWS * times)
    interactions.to_csv(folder / "interactions.csv", index=False)
    items.to_csv(folder / "items.csv", index=False)


class Meter:
    """Work between two stages counts towards the next one."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = collections.defaultdict(float)
        self.peaks: dict[str, float] = collections.defaultdict(float)
        self._since = time.perf_counter()

    @contextlib.contextmanager
    def stage(self, name: str) -> Iterator[None]:
        yield
        peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
        Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
        self.peaks[name] = max(self.peaks[name], int(peak) * 1024 / 1e9)
        self.seconds[name] += time.perf_counter() - self._since
        self._since = time.perf_counter()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--times", type=int, default=1)
    parser.add_argument("--max_epochs", type=int)
    options = parser.parse_args()
    folder = options.folder
    for earlier in folder / "cache", checkpoint_folder(folder / "run"):
        shutil.rmtree(earlier, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "items.csv").exists():
        with multiprocessing.Pool(1) as pool:  # Apart, so that its memory does not count.
            pool.apply(write_tables, (folder, options.times))

    meter, calls = Meter(), collections.defaultdict(list)
    with meter.stage("start"):
        start_tensorflow()
        from belightrec_tf.pipeline import stages
        from belightrec_tf.training import loop

    def timed(name: str, work: Callable) -> Callable:
        def call(argument: object) -> float:
            started = time.perf_counter()
            result = float(work(argument))
            calls[name].append(time.perf_counter() - started)
            return result

        return call

    def timed_stepper(*arguments: object, build: Callable = loop.stepper_for) -> object:
        stepper = build(*arguments)
        stepper.step = timed("steps", stepper.step)
        return stepper

    @contextlib.contextmanager
    def metered(own: object, name: str, plain: Callable = stages.Stages.timed) -> Iterator[None]:
        with meter.stage(name), plain(own, name):
            yield

    def vectors(texts: list[str], _: object) -> dict:
        return dict(zip(texts, made_up_vectors(ITEMS * options.times), strict=False))

    with (
        mock.patch("belightrec_tf.text.vectors.cached_vectors", vectors),
        mock.patch.object(api, "load_dataset", meter.stage("reading")(api.load_dataset)),
        mock.patch.object(stages.Stages, "timed", metered),
        mock.patch.object(loop, "stepper_for", timed_stepper),
        meter.stage("saving"),
    ):
        recommender = api.train(
            folder / "interactions.csv",
            folder / "items.csv",
            output_dir=folder / "run",
            overwrite=True,
            cache_dir=folder / "cache",
            max_epochs=options.max_epochs,
        )
    print(recommender.summary())
    for name, seconds in meter.seconds.items():
        print(f"{name:14} {seconds:8.1f} s {meter.peaks[name]:6.2f} GB")
    print(f"{'whole':14} {sum(meter.seconds.values()):8.1f} s {max(meter.peaks.values()):6.2f} GB")
    for name, times in calls.items():
        print(f"{len(times)} {name} took {sum(times):.1f} s, {statistics.median(times):.3f} s each")


if __name__ == "__main__":
    main()
