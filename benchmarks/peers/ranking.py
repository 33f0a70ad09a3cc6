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

    def best(work: object) -> float:
        return min(timeit.repeat(work, number=1, repeat=3))

    with threadpool_limits(1, "blas"):
        own_threads = best(by_implicit)
    np.save(folder / "lists.npy", by_implicit())
    seconds = {"implicit": min(own_threads, best(by_implicit))}
    # faiss cannot hide each user's own items, and is not charged for it.
    print(json.dumps(seconds | {"faiss": best(lambda: index.search(users, 20))}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
