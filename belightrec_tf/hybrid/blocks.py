"""Item-item weights in blocks. A block has its own neighbours, and its own view of a history."""

from typing import NamedTuple

import numpy as np
import scipy.sparse

from belightrec_tf.data.log import Log
from belightrec_tf.hybrid.neighbourhoods import ItemWeights, Regression
from belightrec_tf.hybrid.successions import succession_weights
from belightrec_tf.hybrid.two_steps import two_step_weights
from belightrec_tf.runtime.threads import in_threads

TABLE_ROWS = 4096


class Block(NamedTuple):
    """`targets` and each of the `fits` are `[items, k]`. Signals read the fits by name."""

    targets: np.ndarray
    fits: dict[str, np.ndarray]

    @classmethod
    def of(cls, fitted: ItemWeights, *names: str) -> "Block":
        return cls(fitted.targets, dict(zip(names, fitted.weights, strict=True)))


def history_blocks(
    log: Log, ease: Regression, text: ItemWeights | None, keep_seen: bool
) -> dict[str, Block]:
    blocks = {"ease": Block.of(ease, "ease", "ease_smooth")}
    if text is not None:
        blocks["text"] = text_block(ease, text)
        blocks["two_steps"] = Block.of(two_step_weights(ease, text).halved(), "two_steps")
    if log.ordered:
        blocks["order"] = Block.of(succession_weights(log), "follows", "precedes")
    if keep_seen or log.meaning.repeats or log.meaning.weak:
        itself = np.arange(log.shape[1], dtype=np.int32)[:, None]
        blocks["own"] = Block(itself, {"own": np.ones(itself.shape, np.float32)})
        blocks["habit"] = Block(itself, {"habit": repeat_rates(log)[:, None]})
    return blocks


def repeat_rates(log: Log) -> np.ndarray:
    """`[items]`: the share of takings that were repeats, drawn towards the log's and centred."""
    takings = np.bincount(log.items, log.times_taken, log.shape[1])
    takers = np.bincount(log.items, log.times_taken > 0, log.shape[1])
    rates = (takings - takers + 10 * log.repeat_share) / (takings + 10)
    return (rates - log.repeat_share).astype(np.float32)


def text_block(ease: Regression, text: ItemWeights) -> Block:
    """A cold item has no weights from interactions, and could not compete without them.

    It gets those that a text weight of the same strength usually comes with.
    """
    likeness, observed = text.weights[0].astype(np.float32).clip(0), _looked_up(ease, text.targets)
    cold = ease.counts == 0
    new = cold[:, None] | cold[text.targets]
    slope = (observed * likeness).sum() / max(float(np.square(likeness[~new]).sum()), 1e-12)
    expected = new * likeness * max(slope, 0)
    both = np.sqrt((observed + expected).clip(0) * likeness).astype(np.float16)
    expected = expected.astype(np.float16)
    return Block(text.targets, {"ease": expected, "text": text.weights[0], "ease_and_text": both})


def _looked_up(fitted: ItemWeights, targets: np.ndarray) -> np.ndarray:
    """The weights of the first fit at `targets`, `[items, k]`; 0 where it has none."""
    width = fitted.targets.shape[1]

    def part(start: int) -> np.ndarray:
        rows = slice(start, start + TABLE_ROWS)
        own = np.arange(len(targets[rows]), dtype=np.int32)
        starts = np.arange(len(own) + 1, dtype=np.int32) * width
        weights = fitted.weights[0, rows].astype(np.float32)
        entries = weights.ravel(), fitted.targets[rows].ravel(), starts
        matrix = scipy.sparse.csr_array(entries, shape=(len(own), len(targets)))
        return matrix[own.repeat(targets.shape[1]), targets[rows].ravel()].reshape(len(own), -1)

    return np.concatenate(list(in_threads(part, range(0, len(targets), TABLE_ROWS))))
