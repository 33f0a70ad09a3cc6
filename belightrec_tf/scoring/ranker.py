"""Runs the scorer over any number of rows, in batches of bounded memory."""

import copy
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from belightrec_tf.runtime.forks import claim_tensorflow
from belightrec_tf.runtime.progress import progress_bar
from belightrec_tf.runtime.sharing import TEAM, across_workers
from belightrec_tf.scoring.eligibility import own_variants
from belightrec_tf.scoring.filters import best_eligible
from belightrec_tf.scoring.histories import Histories
from belightrec_tf.scoring.query import Entries, Held, Lists, Query, Seen
from belightrec_tf.scoring.scorer import answer, held_arrays, history_of, in_products
from belightrec_tf.scoring.tables import ScoreTables
from belightrec_tf.tensors.in_place import as_tensor

BATCH_CELLS = 2**24
"""The scores and item-item weights in one batch: enough for the product to run at full speed."""
LEAST_BATCH = 64
"""In a large catalogue, this many rows share each pass over the item vectors."""

_TRACED: dict[str, Callable[..., Lists]] = {}


class Ranker:
    """Takes queries of NumPy arrays, and gives `Lists` of them."""

    def __init__(self, tables: ScoreTables) -> None:
        claim_tensorflow()
        self.tables = tables
        self._held = {name: as_tensor(array) for name, array in held_arrays(tables).items()}
        self._lengths = np.append(tables.histories.lengths, 0)

    def holding(self, more: Held) -> "Ranker":
        """The same with the tables of variants or attributes too. The tensors are shared."""
        ranker = copy.copy(self)
        ranker._held = self._held | {
            name: tf.convert_to_tensor(each) for name, each in more.items()
        }
        return ranker

    def for_users(self, users: np.ndarray, k: int, seen: Seen = Seen.HIDE, **more: Any) -> Lists:
        return self.rank(Query(users.astype(np.int32), np.int32(k), seen, **more))

    def rank(self, query: Query) -> Lists:
        claim_tensorflow()
        lengths, columns = self._lengths[query.users] + 1, len(self._held["barred"])
        if query.history is not None:
            lengths += np.bincount(query.history.rows, minlength=len(lengths))
        scorer, held = _traced(self._held, query), list(self._held.values())

        def rank(rows: slice) -> tuple[np.ndarray, ...]:
            lists = scorer(*held, *map(tf.constant, _arrays(_of_rows(query, rows))))
            return tuple(each.numpy() for each in lists)

        costs = columns + 2 * self.tables.neighbours.shape[1] * lengths
        # Without item-item weights a batch holds one table of scores, where it would hold two.
        budget = batch_budget(columns) * (1 if "neighbours" in self._held else 2)
        pieces, parts = list(batches(costs, budget)), []
        if len(pieces) == 1 and not TEAM.get():  # A single request is spared the threads.
            return Lists(*rank(*pieces))
        with progress_bar("Ranking", len(lengths), "list") as bar:
            for part in across_workers(rank, pieces):
                parts.append(part)
                bar.update(len(part[0]))
        return Lists(*map(np.concatenate, zip(*parts, strict=True)))

    def filtered(self, scores: np.ndarray, query: Query) -> Lists:
        """Lists from scores that were made elsewhere, `[rows, items]`, for nobody in particular."""
        claim_tensorflow()
        barred, nothing = self._held["barred"], tf.zeros([0], tf.int32)
        padded = tf.pad(scores, [[0, 0], [0, len(barred) - scores.shape[1]]]) + barred
        items, best = best_eligible(self._held, padded, query, Entries(nothing, nothing), nothing)
        return Lists(items.numpy(), best.numpy(), np.zeros(len(scores), bool))

    def histories(self, query: Query) -> Histories:
        """The history that each row of `query` is scored by."""
        query = in_products(self._held, query)
        found = history_of(self._held, query)
        rows, items = map(np.asarray, found.entries)
        own = self.tables.histories[query.users[query.users >= 0]]
        times = np.pad(own.times, (0, len(rows) - len(own.times)))
        if query.history is not None:
            latest = map(np.asarray, query.history)
            keys = (e.astype(np.int64) << 32 | i for e, i in ((rows, items), latest))
            known, added = keys
            order = np.argsort(known)
            np.add.at(times, order[np.searchsorted(known, added, sorter=order)], 1)
        order = np.argsort(rows, kind="stable")
        parts = items, found.traces.numpy(), found.standing.numpy(), times
        starts = np.searchsorted(rows[order], np.arange(len(query.users) + 1))
        return Histories(starts, *(part[order] for part in parts))

    def own_variants(self, query: Query) -> Entries:
        return Entries(*map(np.asarray, own_variants(self._held, query)))


def batch_budget(columns: int) -> int:
    return max(BATCH_CELLS, LEAST_BATCH * columns)


def batches(costs: np.ndarray, budget: int) -> Iterator[slice]:
    """Runs of rows that cost about `budget` each. There is always one, if only an empty one."""
    ends = np.flatnonzero(np.diff(np.cumsum(costs) // budget)) + 1
    edges = [0, *ends.tolist(), len(costs)]
    return map(slice, edges, edges[1:])


def _of_rows(query: Query, rows: slice) -> Query:
    def cut(entries: Entries) -> Entries:
        span = slice(*np.searchsorted(entries.rows, [rows.start, rows.stop]))
        return Entries(entries.rows[span] - np.int32(rows.start), entries.items[span])

    given = {name: value for name, value in query._asdict().items() if value is not None}
    by_row = {"users", "like", "limited", "where_of", "at_most"}
    own: dict = {name: given[name][rows] for name in given.keys() & by_row}
    own |= {name: cut(value) for name, value in given.items() if isinstance(value, Entries)}
    return query._replace(**own)


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic)


def _arrays(query: Query) -> list[np.ndarray]:
    return list(filter(_is_array, tf.nest.flatten(query)))


def _traced(held: dict[str, tf.Tensor], query: Query) -> Callable[..., Lists]:
    """The scorer for this form of tables and query. Tables are inputs, so it serves any run."""
    inputs = [*held.values(), *_arrays(query)]
    specs = [tf.TensorSpec([None] * len(each.shape), each.dtype) for each in inputs]
    form = tf.nest.map_structure(lambda value: True if _is_array(value) else value, query)
    if (key := repr((list(held), form, specs))) not in _TRACED:
        scorer = functools.partial(_answer_flat, list(held), form)
        _TRACED[key] = tf.function(scorer, autograph=False).get_concrete_function(*specs)
    return _TRACED[key]


def _answer_flat(names: list[str], form: Query, *inputs: tf.Tensor) -> Lists:
    given = iter(inputs[len(names) :])
    flat = [next(given) if value is True else value for value in tf.nest.flatten(form)]
    return answer(dict(zip(names, inputs, strict=False)), tf.nest.pack_sequence_as(form, flat))
