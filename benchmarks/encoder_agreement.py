"""The least cosine between these encoders' vectors and sentence-transformers'.

    python -m benchmarks.encoder_agreement --peers=peers/bin/python [--items=items.csv]

Two folders are made from the real MiniLMs: one whose files ask for CLS pooling and a query prompt,
as BGE's do, and one with no vocabulary but `tokenizer.json`.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from belightrec_tf.config import Config
from belightrec_tf.runtime.startup import start_tensorflow
from belightrec_tf.text.encoders.fetching import hub_folder
from belightrec_tf.text.encoders.names import SHORT_NAMES

TEXTS = [
    "A young wizard goes to school",
    "Crème brûlée à la Señora Müller",
    "ShineMax™ shampoo, 8½ oz",
    "東京の図書館 한국어 हिन्दी Война и мир",
    "A very long blurb about dragons. " * 40,
]
E5_PROMPTS = {"document": "passage: ", "query": "query: "}
"""sentence-transformers does not read E5's card, and has to be told."""


def copied(name: str, folder: Path) -> Path:
    files = ["*.json", "model.safetensors"]
    source = hub_folder(SHORT_NAMES[name], files)
    return shutil.copytree(source, folder, ignore=shutil.ignore_patterns("*.txt", "*.model"))


def models(scratch: Path) -> dict[str, tuple[str, dict[str, str] | None]]:
    cls = copied("minilm", scratch / "cls")
    pooling = {"word_embedding_dimension": 384, "pooling_mode_cls_token": True}
    (cls / "1_Pooling/config.json").write_text(json.dumps(pooling))
    prompts = {"prompts": {"query": "Represent this sentence for searching relevant passages: "}}
    (cls / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    return {
        "minilm: mean": (SHORT_NAMES["minilm"], None),
        "A folder: CLS, a query prompt": (str(cls), None),
        "e5-small-v2: both prompts": ("intfloat/e5-small-v2", E5_PROMPTS),
        "multilingual: tokenizer.json alone": (str(copied("multilingual", scratch / "one")), None),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="a Python with sentence-transformers")
    parser.add_argument("--items", nargs="*", default=[], help="tables to take 50 texts each from")
    flags = parser.parse_args()
    tables = [pd.read_csv(path, dtype=str, nrows=50).fillna("").iloc[:, 1:] for path in flags.items]
    texts = TEXTS + [" ".join(row) for table in tables for row in table.to_numpy()]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        named = models(scratch)
        jobs = {"models": list(named.values()), "texts": texts, "max_tokens": Config().max_tokens}
        (scratch / "jobs.json").write_text(json.dumps(jobs))
        peer = Path(__file__).parent / "peers" / "sentence_vectors.py"
        subprocess.run([flags.peers, peer, scratch / "jobs.json", scratch / "peer.npz"], check=True)
        start_tensorflow()
        from belightrec_tf.text.encoders.encoder import load_encoder
        from belightrec_tf.text.vectors import text_vectors

        references = np.load(scratch / "peer.npz").values()
        for (label, (model, _)), theirs in zip(named.items(), references, strict=True):
            config = Config(encoder=model, cache_dir=scratch / "cache")
            ours = text_vectors(texts, config).bert, load_encoder(config).encode(texts, True)
            items, queries = (np.array(ours) * theirs).sum(axis=2).min(axis=1)
            print(f"{label}, {len(texts)} texts: items {items:.6f}, queries {queries:.6f}")


if __name__ == "__main__":
    main()
