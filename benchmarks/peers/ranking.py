"""Prints the best seconds for every user's top 20 in implicit and in faiss, as JSON."""

import json
import sys
import timeit
from pathlib import Path

import faiss
import numpy as np
import scipy.sparse
from implicit.cpu.bpr import BayesianPersonalizedRanking
from threadpoolctl import threadpool_limits


def main(folder: Path) -> None:
    users, items = np.load(folder / "users.npy"), np.load(folder / "items.npy")
    seen = scipy.sparse.csr_matrix(scipy.sparse.load_npz(folder / "seen.npz"))
    model = BayesianPersonalizedRanking()
    model.user_factors, model.item_factors = users, items
    index = faiss.IndexFlatIP(items.shape[1])
    index.add(items)

    def by_implicit() -> np.ndarray:
        return model.recommend(np.arange(len(users)), seen, N=20)[0]

    def by_faiss() -> np.ndarray:
        """faiss cannot hide a user's items, so it finds that many more, for like users at once."""
        lengths, lists = np.diff(seen.indptr), np.empty((len(users), 20), int)
        bands = (2 * np.log2(lengths + 20)).astype(int)
        for rows in (np.flatnonzero(bands == band) for band in np.unique(bands)):
            found = index.search(users[rows], 20 + int(lengths[rows].max()))[1]
            hidden = seen[rows[:, None], found].toarray() > 0
            lists[rows] = np.take_along_axis(found, hidden.argsort(1, "stable")[:, :20], 1)
        return lists

    def best(work: object) -> float:
        return min(timeit.repeat(work, number=1, repeat=3))

    with threadpool_limits(1, "blas"):
        own_threads = best(by_implicit)
    np.save(folder / "lists.npy", by_implicit())
    seconds = {"implicit": min(own_threads, best(by_implicit))}
    assert (by_faiss() == by_implicit()).mean() > 0.99
    seconds["faiss"] = best(by_faiss)
    seconds["faiss, hiding nothing"] = best(lambda: index.search(users, 20))
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
