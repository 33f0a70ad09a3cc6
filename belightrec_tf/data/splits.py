"""Which rows are held out. Rows arrive sorted by id, so the order of a file decides nothing."""

import numpy as np
import pandas as pd

from belightrec_tf.data.dataset import Part


def split_rows(
    rows: pd.DataFrame, by_time: bool, test_share: float, valid_share: float, seed: int
) -> np.ndarray:
    """The `Part` of each row. The shares are of the liked rows, and by time of the dated ones.

    `valid_share` is a share of the rows that are left once the test rows are out. Rows that are
    only seen are held out by time alone, at the cuts that the liked rows set.
    """
    parts = rows["part"].to_numpy().copy()
    users, times = rows["user"].to_numpy(), rows["time"].to_numpy()
    liked = rows["liked"].to_numpy()
    eligible = liked & ~(by_time & np.isnan(times))
    for part, share in ((Part.TEST, test_share), (Part.VALID, valid_share)):
        pool = np.flatnonzero(eligible & (parts == Part.TRAIN))
        if share == 0 or len(pool) == 0:
            continue
        random = np.random.default_rng([seed, part])
        if by_time:
            held = _latest(times[pool], share, random)
            cut = times[pool[held]].min(initial=np.inf)
            parts[~liked & (parts == Part.TRAIN) & (times >= cut)] = part
        else:
            held = _share_of_each_user(users[pool], share, random)
        parts[pool[held]] = part
    return parts


def _share_of_each_user(users: np.ndarray, share: float, random: np.random.Generator) -> np.ndarray:
    """Places in the sorted `users`, leaving each user at least one."""
    counts = np.bincount(users)
    # Rounding at random keeps the share right for short histories: a fifth of 2 rows is 0.4.
    quota = np.minimum(np.floor(counts * share + random.random(len(counts))), counts - 1)
    shuffled = np.argsort(
        users.astype(np.int64) << 32 | random.integers(2**32, size=len(users)), kind="stable"
    )
    rank = np.arange(len(users)) - (np.cumsum(counts) - counts)[users]
    return shuffled[rank < quota[users]]


def _latest(times: np.ndarray, share: float, random: np.random.Generator) -> np.ndarray:
    """The places of the latest `times`. Those that tie with the cut are drawn at random."""
    count = min(round(len(times) * share), len(times) - 1)
    if count == 0:
        return np.empty(0, np.intp)
    cut = np.partition(times, -count)[-count]
    later, tied = np.flatnonzero(times > cut), np.flatnonzero(times == cut)
    return np.concatenate([later, random.choice(tied, count - len(later), replace=False)])
