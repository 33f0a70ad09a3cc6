"""Made-up tables of any size for the benchmarks: a long tail, and clusters of taste and text."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

ITEMS_A_CLUSTER = 200
VOCABULARY = 50_000
CLUSTER_WORDS = 100


def made_up_tables(
    users: int, items: int, rows: int, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Exactly `rows` distinct interactions, one or more for each user, and the items by id."""
    if not users <= rows <= users * items // 4:
        raise ValueError("rows must be between users and a quarter of users times items.")
    ranks, clusters = _ranks(items, seed)
    random = np.random.default_rng([seed, 1])
    tastes = random.integers(clusters, size=(users, 2))
    activity = random.lognormal(0, 1, users)
    by_rank = np.argsort(ranks)

    def pairs_for(user: np.ndarray) -> np.ndarray:
        rank = (items * random.random(len(user)) ** 3).astype(np.int64)
        to_taste = rank - rank % clusters + tastes[user, random.integers(2, size=len(user))]
        rank = np.where((random.random(len(user)) < 0.8) & (to_taste < items), to_taste, rank)
        return user * items + by_rank[rank]

    pairs = pairs_for(np.arange(users))
    while missing := rows - len(pairs):
        counts = random.multinomial(missing, activity / activity.sum())
        # The stable sort merges the sorted rows with the new ones in about linear time.
        fresh = np.sort(pairs_for(np.repeat(np.arange(users), counts)))
        pairs = np.sort(np.concatenate([pairs, fresh]), kind="stable")
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    random.shuffle(pairs)

    user_ids = pd.Index([f"user-{user:07d}" for user in range(users)])
    item_ids = pd.Index([f"item-{item:07d}" for item in range(items)])
    interactions = {"user_id": user_ids[pairs // items], "item_id": item_ids[pairs % items]}
    lengths = random.lognormal(3.9, 0.7, items).astype(int)
    catalogue = {
        "item_id": item_ids,
        "title": made_up_texts(random.integers(2, 9, items), ranks % clusters, random),
        "description": made_up_texts(lengths, ranks % clusters, random),
    }
    return pd.DataFrame(interactions), pd.DataFrame(catalogue)


def made_up_vectors(items: int, seed: int = 0, width: int = 384) -> np.ndarray:
    """Unit text vectors `[items, width]` for the items of `made_up_tables` with the same seed."""
    ranks, clusters = _ranks(items, seed)
    random = np.random.default_rng([seed, 2])
    # As with a real encoder, all texts share a direction, so that few cosines are negative.
    centres = random.normal(size=(clusters, width)) + 0.5 * random.normal(size=width)
    vectors = random.standard_normal((items, width), np.float32)
    vectors += centres.astype(np.float32)[ranks % clusters]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


def made_up_texts(
    lengths: np.ndarray, clusters: np.ndarray, random: np.random.Generator
) -> pd.Series:
    """Texts of `lengths` words by Zipf's law, three in ten from each text's cluster."""
    letters = np.random.default_rng(0).choice(list("aabcdeefghiilmnooprsttuw"), (VOCABULARY, 9))
    sizes = np.clip(np.log(np.arange(VOCABULARY) + 1) * 0.7 + 2, 2, 9).astype(int)
    vocabulary = ["".join(word[:size]) for word, size in zip(letters, sizes, strict=True)]
    draws = random.random(lengths.sum())
    common = (VOCABULARY**draws).astype(int) - 1
    own = np.repeat(clusters + 10, lengths) * CLUSTER_WORDS + (CLUSTER_WORDS**draws).astype(int)
    words = np.where(random.random(len(draws)) < 0.3, own % VOCABULARY, common)
    texts = pa.ListArray.from_arrays(np.r_[0, lengths.cumsum()], pa.array(vocabulary).take(words))
    return pc.binary_join(texts, " ").to_pandas()


def _ranks(items: int, seed: int) -> tuple[np.ndarray, int]:
    """Each item's rank in popularity, and the number of clusters, which take ranks in turn."""
    # Ids in order of popularity would flatter the processor's cache.
    return np.random.default_rng([seed, 0]).permutation(items), max(items // ITEMS_A_CLUSTER, 4)
