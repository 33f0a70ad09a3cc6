"""Saves a stage of training now and then, so that the same command can go on from there."""

import logging
import time
from collections.abc import Callable
from pathlib import Path

from belightrec_tf.runtime.sharing import TEAM, chiefs, from_chief
from belightrec_tf.runtime.storage import DAMAGED, Arrays, read_arrays, write_arrays

logger = logging.getLogger(__name__)

LEAST_SECONDS = 5.0
WORK_PER_WRITE = 30
"""Training runs this many times as long as the last write took before it writes again."""
STEPS_A_QUESTION = 8
"""Workers ask the chief only this often whether a write is due."""


class Checkpoint:
    """One file, or none when `path` is None. The path must name the data and the settings.

    Of several workers, the chief has the file and the clock.
    """

    def __init__(self, path: Path | None) -> None:
        self._path, self._calls = path, 0
        self._due = time.monotonic() + LEAST_SECONDS

    def read(self) -> Arrays:
        """Nothing if there is no checkpoint."""
        return from_chief(self._stored)

    def write_if_due(self, state: Callable[[], Arrays], finished: bool) -> None:
        started, path = time.monotonic(), self._path
        self._calls += 1
        if path is None or (TEAM.get() and self._calls % STEPS_A_QUESTION and not finished):
            return
        if finished or chiefs(started >= self._due)[0]:
            arrays = state()
            from_chief(lambda: write_arrays(path, arrays))
            now = time.monotonic()
            self._due = now + max(LEAST_SECONDS, WORK_PER_WRITE * (now - started))

    def _stored(self) -> Arrays | None:
        if self._path is None or not self._path.exists():
            return None
        try:
            return read_arrays(self._path)
        except DAMAGED:
            logger.warning("The checkpoint %s is damaged, so its stage starts again.", self._path)
            return None
