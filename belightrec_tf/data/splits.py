"""Which events are held out. What an event says of earlier ones plays no part in a cut by time."""

import numpy as np

from belightrec_tf.data.dataset import Dataset, Part
from belightrec_tf.data.log import Standing
from belightrec_tf.data.meaning import Says

USUAL_TEST_SHARE, LEAST_TEST_SHARE, ENOUGH_TEST_ROWS = 0.2, 0.05, 5000


def usual_test_share(dataset: Dataset, way: str) -> float:
    """By time, each test row makes the validation rows older, and the blend that they choose."""
    if way != "time":
        return USUAL_TEST_SHARE
    targets = (dataset.meaning.says(dataset.events) == Says.TARGET).sum().clip(1)
    return float(np.clip(ENOUGH_TEST_ROWS / targets, LEAST_TEST_SHARE, USUAL_TEST_SHARE))


def split_events(
    dataset: Dataset, way: str, test_share: float, valid_share: float, seed: int
) -> np.ndarray:
    """The `Part` of each event, by `way`: "time", "last" or "random".

    The shares are of the target events, and at random of the positive pairs. `valid_share` is a
    share of what is left once the test rows are out.
    """
    parts = dataset.events["part"].to_numpy().copy()
    given = parts == Part.VALID
    held_out = {"time": _latest, "last": _last_of_each_user, "random": _share_of_each_user}[way]
    for part, share in ((Part.TEST, test_share), (Part.VALID, valid_share)):
        if share:
            held = held_out(dataset, parts != Part.TEST, share, np.random.default_rng([seed, part]))
            # Test rows must come after the given validation rows, which may leave none.
            if 2 * (held & given).sum() <= given.sum():
                parts[held] = part
    return parts


def _share_of_each_user(
    dataset: Dataset, pool: np.ndarray, share: float, random: np.random.Generator
) -> np.ndarray:
    """Whole pairs, leaving each user at least one."""
    log = dataset.log_of(dataset.events[pool])
    given = log.by_pair(log.events["part"].to_numpy()) > 0
    pairs = np.flatnonzero((log.standing == Standing.SEEN) & ~given)
    users = log.users[pairs]
    counts = np.bincount(users)
    # Rounding at random keeps the share right for short histories: a fifth of 2 rows is 0.4.
    quota = np.minimum(np.floor(counts * share + random.random(len(counts))), counts - 1)
    shuffled = np.argsort(
        users.astype(np.int64) << 32 | random.integers(2**32, size=len(users)), kind="stable"
    )
    rank = np.arange(len(users)) - (np.cumsum(counts) - counts)[users]
    chosen, held = np.zeros(len(log.users), bool), np.zeros(len(pool), bool)
    chosen[pairs[shuffled[rank < quota[users]]]] = True
    held[pool] = chosen[log.pair]
    return held


def _latest(
    dataset: Dataset, pool: np.ndarray, share: float, random: np.random.Generator
) -> np.ndarray:
    """All events from a moment on. At that very moment, users take turns in a random order."""
    times, users = dataset.events["time"].to_numpy(), dataset.events["user"].to_numpy()
    targets = pool & ~np.isnan(times) & (dataset.meaning.says(dataset.events) == Says.TARGET)
    count = min(round(targets.sum() * share), targets.sum() - 1)
    if count <= 0:
        return np.zeros(len(pool), bool)
    cut = np.partition(times[targets], -count)[-count]
    held, tied = pool & (times > cut), np.flatnonzero(pool & (times == cut))
    tied = tied[np.argsort(random.permutation(len(dataset.users))[users[tied]], kind="stable")]
    first = np.flatnonzero(targets[tied])[(held & targets).sum() - count]
    held[tied[first:]] = True
    return held


def _last_of_each_user(
    dataset: Dataset, pool: np.ndarray, share: float, random: np.random.Generator
) -> np.ndarray:
    """Each user's events from their last target on, if they have an earlier one."""
    users = dataset.events["user"].to_numpy()
    targets = np.flatnonzero(pool & (dataset.meaning.says(dataset.events) == Says.TARGET))
    last = np.zeros(len(dataset.users), int)
    last[users[targets]] = targets
    several = np.bincount(users[targets], minlength=len(last)) > 1
    return pool & several[users] & (np.arange(len(users)) >= last[users])
