"""What the shortcuts for large catalogues cost in Recall@20, on real data that needs none.

    python -m benchmarks.shortcuts DATA_FOLDER

The folder holds train.csv.gz and items.csv.gz, and a fifth of the training rows is scored.
"""

import sys
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

from belightrec_tf.hybrid import neighbourhoods
from belightrec_tf.pipeline import protocol
from belightrec_tf.text import approximate, similarity
from benchmarks.changes import fitted, of_known_users, read_tables, recalls

CLUSTERS = 628
"""As many as 321,570 items have, so that the search sees the same share of the catalogue."""


def main(folder: Path) -> None:
    data = read_tables(folder, develop=True)
    test, items = of_known_users(data.test, data.train), len(data.items)
    users = data.train["user_id"].nunique()
    cases: dict[str, dict] = {
        "no shortcut": {neighbourhoods: {"LARGEST": items}},
        "neighbourhoods, as by default": {},
        "neighbourhoods, and approximate B": {
            similarity: {"EXACT_ITEMS": 0, "passing_arrays": lambda _, build: build()},
            approximate: {"CELL_ITEMS": items // CLUSTERS},
        },
        "neighbourhoods, and a tenth of the users validate": {
            protocol: {"VALID_USERS": users // 10}
        },
    }
    exact = None
    for name, changes in cases.items():
        with ExitStack() as stack:
            for module, values in changes.items():
                stack.enter_context(mock.patch.multiple(module, **values))
            found = recalls(fitted(data.train, data.items).recommend(), test)
        exact = found if exact is None else exact
        gap = f"{(found - exact).mean():+.4f} ± {1.96 * (found - exact).sem():.4f}"
        print(f"{folder.name}, {name}: {found.mean():.4f}, a gap of {gap}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
