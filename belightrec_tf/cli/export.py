"""Writes a run as a SavedModel for TF Serving, in the next numbered folder of --export_dir.

belightrec export --run=runs/shop --export_dir=serving/shop
"""

import belightrec_tf as blr
from belightrec_tf.cli.flags import Flags
from belightrec_tf.cli.screen import printable
from belightrec_tf.config import check_k


def define(flags: Flags) -> None:
    flags.add("run", str, "The folder that training wrote.")
    flags.add("export_dir", str, "The folder of versions: the server's --model_base_path.")
    flags.add("k", int, "The length of each list.", 20)
    flags.add("max_k", int, "The most items a request can ask for; by default 100, or k if more.")


def run(flags: Flags) -> None:
    folder, export_dir, k = flags.required("run"), flags.required("export_dir"), check_k(flags["k"])
    version = blr.load(folder).export(export_dir, k, max_k=flags["max_k"])
    print(printable(f"The export is in {version}."))
