"""Times `train` and `update` in this checkout and in an earlier one, turn and turn about.

    python -m benchmarks.releases OLD_CHECKOUT --interactions=FILE --items=FILE [--flags of train]

Train on the data once beforehand, so that the text vectors are cached. The neighbours and the text
weights are made afresh. The update is a day of DAY_ROWS rows, drawn from the log's users and items.
`--made_up` puts the vectors of `benchmarks.scale` in place of the encoder's.
"""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from belightrec_tf.config import Config
from benchmarks.commands import finish, start

DAY_ROWS = 1000
COMMAND = """
import sys
sys.path.insert(0, sys.argv[1])
from belightrec_tf.cli.main import main
if sys.argv[2] == "True" and sys.argv[3] == "train":
    from belightrec_tf import api
    api.start_tensorflow()
    from belightrec_tf.text import vectors
    from benchmarks.made_up import made_up_vectors
    vectors.cached_vectors = lambda texts, _: dict(zip(texts, made_up_vectors(len(texts))))
main(sys.argv[3:])
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path)
    parser.add_argument("--interactions", required=True)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--made_up", action="store_true")
    options, flags = parser.parse_known_args()
    sides = {"old": options.old, "new": Path(__file__).parents[1]}

    with tempfile.TemporaryDirectory() as name:
        scratch, log = Path(name), pd.read_csv(options.interactions, dtype=str)
        columns = enumerate(["user_id", "item_id"])
        day = {name: log[name].sample(DAY_ROWS, random_state=n).array for n, name in columns}
        pd.DataFrame(day).to_csv(scratch / "day.csv", index=False)
        commands = {
            "train": [f"--interactions={options.interactions}", *flags, f"--output_dir={name}/run"],
            "update": [f"--run={name}/run", f"--interactions={name}/day.csv"],
        }
        for side, checkout in [*sides.items()] * options.repeats:
            for earlier in "run", "cache":
                shutil.rmtree(scratch / earlier, ignore_errors=True)
            (scratch / "cache").mkdir()
            for kept in "encoders", "vectors":
                (scratch / "cache" / kept).symlink_to(Config().cache_path / kept)
            for command, own in commands.items():
                words = sys.executable, "-c", COMMAND, checkout, options.made_up, command, *own
                started = time.perf_counter()
                peak = finish(start(*words, BELIGHTREC_CACHE=f"{name}/cache"))
                seconds = time.perf_counter() - started
                print(f"{side} {command}: {seconds:.1f} s, {peak:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
