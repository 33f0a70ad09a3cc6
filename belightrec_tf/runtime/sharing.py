"""Work that the workers of a training share. On one machine, each function just does the work.

Every worker must make the same calls in the same order. So whatever could differ between them (a
cache, a clock, the last digits of a fit) goes through one of these before it steers anything.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from belightrec_tf.errors import InputError
from belightrec_tf.runtime.threads import in_threads

type Arrays = dict[str, np.ndarray]

PIECES_A_ROUND = 4
_FAILED = "failed because"


class Team(NamedTuple):
    """The chief has place 0. `gather` gives each worker's arrays to all of them."""

    strategy: Any
    place: int
    size: int
    gather: Callable[[Arrays], list[Arrays]]


TEAM: ContextVar[Team | None] = ContextVar("team", default=None)


def is_chief() -> bool:
    return (team := TEAM.get()) is None or team.place == 0


def from_each(work: Callable[[], Arrays]) -> list[Arrays]:
    """Each worker does `work` alone. All get every result, or all stop with the first error."""
    if (team := TEAM.get()) is None:
        return [work()]
    alone = TEAM.set(None)
    try:
        own = work()
    except Exception as error:
        team.gather({_FAILED: np.array(str(error) or repr(error))})
        raise
    finally:
        TEAM.reset(alone)
    results = team.gather(own)
    for place, result in enumerate(results):
        if _FAILED in result:
            raise InputError(f"Worker {place} stopped. {result[_FAILED]}")
    return results


def from_chief(work: Callable[[], Arrays | None]) -> Arrays:
    """The chief alone does `work`, and all get its result."""
    chief = is_chief()
    return from_each(lambda: (work() if chief else None) or {})[0]


def on_each[Result](work: Callable[[], Result]) -> Result:
    """As `from_each`, but each worker keeps its result to itself."""
    results: list[Result] = []
    from_each(lambda: results.append(work()) or {})  # type: ignore[func-returns-value]
    return results[0]


def chiefs(*arrays: Any) -> list[np.ndarray]:
    """The chief's `arrays`, in place of this worker's."""
    return list(from_chief(lambda: {str(n): np.asarray(a) for n, a in enumerate(arrays)}).values())


def across_workers[Piece](
    work: Callable[[Piece], tuple[np.ndarray, ...]], pieces: Iterable[Piece]
) -> Iterator[tuple[np.ndarray, ...]]:
    """As `in_threads`. The workers take the pieces in turn, and all get every result."""
    if (team := TEAM.get()) is None:
        yield from in_threads(work, pieces)
        return
    pieces = list(pieces)
    own = in_threads(work, pieces[team.place :: team.size])

    def a_round() -> Arrays:
        done = enumerate(itertools.islice(own, PIECES_A_ROUND))
        return {f"{turn} {n}": part for turn, result in done for n, part in enumerate(result)}

    for start in range(0, len(pieces), step := PIECES_A_ROUND * team.size):
        results = from_each(a_round)
        for turn, place in (divmod(n, team.size) for n in range(min(step, len(pieces) - start))):
            yield tuple(
                part for name, part in results[place].items() if name.startswith(f"{turn} ")
            )
