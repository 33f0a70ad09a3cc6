"""Times the text neighbours beside scikit-learn, and measures how many of the true ones are found.

    python -m benchmarks.similarity --count=32000
    python -m benchmarks.similarity --count=320000 --sample=2000
    python -m benchmarks.similarity --items FILE [FILE ...] [--approximate] [--faiss IVF HNSW]

`--count` makes up texts and vectors; `--items` encodes real tables, joined into one catalogue.
With `--sample`, scikit-learn searches for that many items and its time is extrapolated.
`--faiss` needs faiss-cpu here. Its indexes stand in for the whole approximate search, and for the
clusters alone. They see the dense part of S, and their best CANDIDATES are then scored exactly.
"""

import argparse
import functools
import tempfile
import time
from unittest import mock

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.metrics.pairwise import linear_kernel
from sklearn.utils import gen_batches

from belightrec_tf.config import Config
from belightrec_tf.data.catalogue import read_items
from belightrec_tf.text import approximate, similarity
from belightrec_tf.text.pairs import TIE_BREAK, Factors
from belightrec_tf.text.tfidf import fit_tfidf
from belightrec_tf.text.vectors import TextVectors, text_vectors
from benchmarks.made_up import made_up_tables, made_up_vectors

CANDIDATES = 64


def made_up_catalogue(count: int) -> TextVectors:
    _, items = made_up_tables(users=1, items=count, rows=1)
    texts = (items["title"] + " " + items["description"]).tolist()
    return TextVectors(made_up_vectors(count), *fit_tfidf(texts))


def peer_values(vectors: TextVectors, rows: np.ndarray, config: Config) -> np.ndarray:
    """The true neighbours' similarities, in blocks of scikit-learn's own working memory."""
    best, k, share = [], config.neighbours, config.bert_share
    step = get_config()["working_memory"] * 2**20 // (8 * len(vectors))
    for block in gen_batches(len(rows), step):
        scores = linear_kernel(share * vectors.bert[rows[block]], vectors.bert)
        scores += linear_kernel((1 - share) * vectors.tfidf[rows[block]], vectors.tfidf)
        scores[np.arange(len(scores)), rows[block]] = 0
        best.append(np.take_along_axis(scores, np.argpartition(scores, -k)[:, -k:], axis=1))
    return np.concatenate(best).clip(0)


def by_faiss(kind: str, items: Factors, k: int) -> approximate.Best:
    import faiss

    cells = -(-len(items) // approximate.CELL_ITEMS)
    name, setting = {
        "IVF": (f"IVF{cells},Flat", f"nprobe={approximate.PROBES}"),
        "HNSW": ("HNSW16", f"efSearch={CANDIDATES}"),
    }[kind]
    index = faiss.index_factory(items.dense.shape[1], name, faiss.METRIC_INNER_PRODUCT)
    index.train(items.dense)
    index.add(items.dense)
    faiss.ParameterSpace().set_index_parameters(index, setting)
    found = index.search(items.dense, CANDIDATES)[1]
    nothing = np.zeros((len(items), k), np.float32), np.zeros((len(items), k), np.int32)
    return approximate._improved(items, nothing, found.__getitem__, "Scoring")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=32_000)
    parser.add_argument("--items", nargs="+")
    parser.add_argument("--sample", type=int)
    parser.add_argument("--approximate", action="store_true", help="At any size.")
    parser.add_argument("--faiss", nargs="+", choices=["IVF", "HNSW"], default=[])
    flags = parser.parse_args()
    if flags.items:
        tables = [read_items(path, Config(), known=pd.Index([], dtype=str)) for path in flags.items]
        texts = [text for items, _ in tables for text in items["text"]]
        vectors = text_vectors(texts, Config())
    else:
        vectors = made_up_catalogue(flags.count)
    if flags.approximate:
        similarity.EXACT_ITEMS = 0

    rows = np.random.default_rng(0).permutation(len(vectors))[: flags.sample]
    start = time.perf_counter()
    truth = peer_values(vectors, rows, Config())
    peer_seconds = (time.perf_counter() - start) * len(vectors) / len(rows)
    note = ", extrapolated" if len(rows) < len(vectors) else ""
    print(f"B for {len(vectors)} items. scikit-learn: {peer_seconds:.1f} s{note}")

    def report(name: str) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            start = time.perf_counter()
            values = similarity.nearest_items(vectors, Config(cache_dir=scratch)).value[rows]
            seconds = time.perf_counter() - start
        # An item that ties with a true neighbour is as good as that neighbour.
        found = values >= truth.min(axis=1, keepdims=True) - 2 * TIE_BREAK
        print(f"{name}: {seconds:.1f} s, recall {found[truth.any(axis=1)].mean():.4f}", flush=True)

    report("BeLightRec")
    for kind in flags.faiss:
        search = functools.partial(by_faiss, kind)
        with mock.patch.object(similarity, "approximate_nearest", search):
            report(f"faiss {kind} alone")
        with mock.patch.object(approximate, "_in_nearby_clusters", search):
            report(f"faiss {kind} in place of the clusters")


if __name__ == "__main__":
    main()
