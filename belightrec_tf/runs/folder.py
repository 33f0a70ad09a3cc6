"""Where a run folder may be written, and how it takes its place whole. Needs no TensorFlow."""

import contextlib
import glob
import json
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from belightrec_tf.errors import InputError
from belightrec_tf.runtime.storage import staged

FORMAT = 2
MANIFEST = "run.json"
FILES = frozenset(
    {MANIFEST, "metrics.json", "report.html", "users.parquet", "items.parquet", "rows.parquet"}
    | {"events.parquet", "tables.npz", "baskets.npz", "weights.npz", "text.npz", "tensorboard"}
    | {"content.npz", "fits.npz"}
)


def read_manifest(folder: Path) -> dict[str, Any]:
    """A run's `run.json`, if this release can read the run."""
    return read_steadily(folder, lambda: _read_manifest(folder))


def read_steadily[Content](folder: Path, read: Callable[[], Content]) -> Content:
    """Reads again if a save swapped the folder meanwhile, so a reader needs no right to write."""
    while True:
        before = _identity(folder)
        try:
            content = read()
        except (InputError, OSError):
            _finish_swap(folder)
            if _identity(folder) == before:
                raise
        else:
            if _identity(folder) == before:
                return content


def _identity(folder: Path) -> tuple[int, int] | None:
    try:
        found = (folder / MANIFEST).stat()
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns


def _read_manifest(folder: Path) -> dict[str, Any]:
    _finish_swap(folder)
    if not _is_run(folder):
        raise InputError(
            f"{folder} is not a run: it has no {MANIFEST} of BeLightRec's. Give training's"
            " --output_dir."
        )
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        newer = manifest["format"] > FORMAT
        if not newer and not isinstance(manifest["lineage"][-1], str):
            raise TypeError("A key is text.")
    except (ValueError, LookupError, TypeError) as error:
        raise damaged(folder, MANIFEST) from error
    if newer:
        raise InputError(
            f"The run {folder} has format {manifest['format']}, and this release reads up to"
            f" {FORMAT}. Upgrade BeLightRec."
        )
    return manifest


def damaged(folder: Path, name: str) -> InputError:
    return InputError(
        f"The run {folder} is damaged: {name} is missing or changed. Copy it again, or train again"
        " with --overwrite."
    )


def check_folder(folder: Path) -> bool:
    """Whether `folder` holds a run. Raises if it holds something else, or cannot be written."""
    _finish_swap(folder)
    if folder.resolve() == Path.cwd() or folder.resolve().is_mount():
        raise InputError(
            f"A run takes its folder's place whole, and {folder} is the working folder or a mounted"
            " volume. Name a folder inside it with --output_dir."
        )
    try:
        folder.absolute().parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder.absolute().parent).close()
        names = {path.name for path in folder.iterdir()} if folder.exists() else set()
    except OSError as error:
        raise InputError(
            f"Cannot write a run to {folder}: {error.strerror}. Choose another --output_dir."
        ) from error
    if names and not _is_run(folder):
        raise InputError(f"{folder} holds files that are not a run. Choose a new or empty folder.")
    return bool(names)


def check_destination(folder: Path, replaceable: Collection[str], overwrite: bool) -> str | None:
    """Raises if `folder` holds a run whose key is not `replaceable`, unless told to `overwrite`.

    Returns the key of such a run, if it is there.
    """
    if not check_folder(folder) or overwrite:
        return None
    *earlier, key = read_manifest(folder)["lineage"]
    if key not in replaceable and set(earlier) & set(replaceable):
        raise InputError(
            f"{folder} holds an update that this run lacks. Load it again and update that, within"
            " `with belightrec_tf.updating(folder)` if others may do so too, or pass --overwrite."
        )
    if key not in replaceable:
        raise InputError(
            f"{folder} holds a run of other data or settings. Choose another folder, or pass"
            " --overwrite to replace it."
        )
    return key


@contextlib.contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yields an empty folder that becomes `folder`. Files that a user put in the old one stay."""
    folder = folder.resolve()
    with in_turn(folder):
        try:
            with staged(folder) as draft:
                draft.mkdir()
                yield draft
                if (folder / MANIFEST).exists():
                    folder.rename(_beside(folder, "replaced"))
        finally:
            _finish_swap(folder)


@contextlib.contextmanager
def in_turn(folder: Path) -> Iterator[None]:
    """Waits until no other process writes `folder`, and keeps them out. It may be nested."""
    folder = folder.resolve()
    with _lock(folder):
        _clear_drafts(folder)
        yield


def _drafts(folder: Path) -> list[Path]:
    return list(folder.parent.glob(f".draft-{'?' * 32}-{glob.escape(folder.name)}"))


def _clear_drafts(folder: Path) -> None:
    """A killed save leaves its draft, which may hold users who have been removed since."""
    for left in _drafts(folder):
        shutil.rmtree(left, ignore_errors=True)


def tidy(folder: Path) -> None:
    """Clears the drafts of killed saves away, unless someone is saving."""
    if _drafts(folder := folder.resolve()):
        with contextlib.suppress(Timeout, OSError), _lock(folder).acquire(blocking=False):
            _clear_drafts(folder)


def checkpoint_folder(folder: Path) -> Path:
    """It lies beside the run, so that the run's own folder is whole or absent."""
    return _beside(folder.resolve(), "checkpoints")


def _is_run(folder: Path) -> bool:
    """Other tools write a `run.json` too. One that is no JSON is taken for a damaged run's."""
    if not (folder / MANIFEST).is_file():
        return False
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except ValueError:
        return True
    return isinstance(manifest, dict) and manifest.keys() >= {"format", "lineage"}


def _beside(folder: Path, purpose: str) -> Path:
    return folder.with_name(f".{folder.name}.{purpose}")


def _lock(folder: Path) -> BaseFileLock:
    """Held while a run is written, so that no other process takes that for a killed save."""
    return FileLock(_beside(folder, "lock"), is_singleton=True)


def _finish_swap(folder: Path) -> None:
    """Clears the old run away once the new one is in place, or puts it back if none came."""
    folder = folder.resolve()
    old = _beside(folder, "replaced") if folder.name else None
    if old is None or not old.is_dir():
        return
    with _lock(folder):
        if old.is_dir() and not (folder / MANIFEST).exists():
            old.rename(folder)
        elif old.is_dir():
            for path in old.iterdir():
                if path.name not in FILES:
                    path.rename(folder / path.name)
            shutil.rmtree(old)
