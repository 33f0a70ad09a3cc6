"""Files that are whole or absent, and cache entries named by their content."""

import hashlib
import logging
import os
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from belightrec_tf.runtime.sharing import Arrays, from_chief

logger = logging.getLogger(__name__)

DAMAGED = (OSError, ValueError, EOFError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error)
"""What reading a cut-off or corrupted file raises."""
NEWEST_ENTRIES = 16


def content_key(*parts: object) -> str:
    """A name that changes with any part: a numeric array, or a value with a stable `repr`."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).data)
        else:
            digest.update(repr(part).encode())
        digest.update(b"\0")
    return digest.hexdigest()[:32]


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yields a hidden name for a file or folder, which becomes `path` only if the block ends."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{uuid.uuid4().hex}-{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)


def write_arrays(path: Path, arrays: Arrays) -> None:
    """Writes a `.npz` file, whole or not at all."""
    with staged(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


def read_arrays(path: Path, checked: bool = False) -> Arrays:
    """Reads a `.npz` file, and checks it unless it is `checked`. Raises one of `DAMAGED`."""
    with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
        # NumPy stops reading, and so checking, where a damaged header says that an array ends.
        if not checked and (name := stored.zip.testzip()):
            raise zipfile.BadZipFile(f"{name} fails its checksum.")
        return dict(stored)


def cached_arrays(path: Path, build: Callable[[], Arrays]) -> Arrays:
    """The arrays at `path`, built first if they are missing or damaged. The chief keeps them."""

    def stored() -> Arrays | None:
        try:
            return read_arrays(path) if path.exists() else None
        except DAMAGED:
            logger.info("Rebuilding the damaged cache entry %s", path)
            return None

    if not (arrays := from_chief(stored)):
        arrays = build()
        from_chief(lambda: write_arrays(path, arrays))
    return arrays


def passing_arrays(path: Path, build: Callable[[], Arrays]) -> Arrays:
    """As `cached_arrays`, for what each change to a catalogue outdates: only the newest stay."""
    arrays = cached_arrays(path, build)
    with suppress(OSError):  # Another process may be removing them too.
        for old in sorted(path.parent.glob("[!.]*.npz"), key=os.path.getmtime)[:-NEWEST_ENTRIES]:
            old.unlink()
    return arrays
