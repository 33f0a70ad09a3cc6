#!/usr/bin/env python3
"""The same as `belightrec update`, from a checkout."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parent.parent)
    from belightrec_tf.cli.main import main

    main(["update", *sys.argv[1:]])
