"""A run to its files and back: JSON, Parquet and NumPy arrays, none of which can hold code."""

import dataclasses
import json
import math
import zlib
from pathlib import Path
from typing import Any

import pandas as pd

from belightrec_tf.config import Config
from belightrec_tf.data.dataset import Dataset
from belightrec_tf.data.meaning import Meaning
from belightrec_tf.errors import InputError
from belightrec_tf.hybrid.neighbourhoods import Regression
from belightrec_tf.hybrid.signals import Blend
from belightrec_tf.pipeline.run import Run
from belightrec_tf.runs.folder import FILES, FORMAT, MANIFEST, damaged, read_manifest, read_steadily
from belightrec_tf.runs.migrations import from_format_1
from belightrec_tf.runtime.storage import DAMAGED, Arrays, read_arrays, write_arrays
from belightrec_tf.scoring.tables import ScoreTables
from belightrec_tf.tables.cells import id_index
from belightrec_tf.text.pairs import Nearest
from belightrec_tf.text.vectors import TextVectors


def write_run(run: Run, folder: Path) -> None:
    """Writes the files into an existing, empty folder."""
    dataset = run.dataset
    frames = {
        "users.parquet": pd.DataFrame({"user_id": dataset.users}),
        "items.parquet": dataset.items.reset_index(names="item_id"),
        "events.parquet": dataset.events,
    }
    for name, frame in frames.items():
        frame.to_parquet(folder / name, index=False)
    write_arrays(folder / "tables.npz", run.tables.to_arrays())
    write_arrays(folder / "weights.npz", {str(n): weight for n, weight in enumerate(run.weights)})
    if run.baskets is not None:
        write_arrays(folder / "baskets.npz", run.baskets.to_arrays())
    if run.fits or run.nearest:
        write_arrays(folder / "fits.npz", _stored_fits(run))
    if run.text is not None:
        write_arrays(folder / "text.npz", run.text.to_arrays())
    if dataset.content is not None:
        write_arrays(folder / "content.npz", {"vectors": dataset.content})
    _write_json(folder / "metrics.json", run.metrics)
    manifest = {
        "format": FORMAT,
        "lineage": run.lineage,
        "settings": run.config.result_settings(),
        "used": run.metrics.get("used"),
        "versions": run.metrics.get("versions"),
        "split": dataset.split,
        "notes": dataset.notes,
        "resolved": dataset.resolved,
        "meaning": _stored_meaning(dataset.meaning),
        "ordered": dataset.ordered,
        "removed": dataset.removed,
        "steps": run.steps,
        "basket_blend": run.basket_blend and dataclasses.asdict(run.basket_blend),
        "blend": run.blend and dataclasses.asdict(run.blend),
        "has_text": run.text is not None,
        # NumPy checks an .npz file's own checksums only after it has trusted the arrays' headers.
        "checksums": {
            path.name: _checksum(path)
            for path in sorted(folder.iterdir())
            if path.suffix in (".parquet", ".npz")
        },
    }
    _write_json(folder / MANIFEST, manifest)


def read_run(folder: Path, **settings: Any) -> Run:
    """`settings` are those that do not shape the result, which a run does not store."""
    return read_steadily(folder, lambda: _read_run(folder, settings))


def _read_run(folder: Path, settings: dict[str, Any]) -> Run:
    manifest = read_manifest(folder)

    def read(name: str) -> Any:
        path = folder / name
        try:
            if path.suffix == ".json":
                return json.loads(path.read_bytes())
            if _checksum(path) == manifest["checksums"][name]:
                return read_arrays(path, True) if path.suffix == ".npz" else pd.read_parquet(path)
        except DAMAGED as error:
            raise damaged(folder, name) from error
        raise damaged(folder, name)

    try:
        if unknown := set(manifest["settings"]) - {f.name for f in dataclasses.fields(Config)}:
            raise InputError(
                f"The run {folder} has the setting {min(unknown)!r}, which this release does not"
                " know. Upgrade BeLightRec."
            )
        items = read("items.parquet")
        items.index = id_index(items.pop("item_id"))
        users, tables = id_index(read("users.parquet")["user_id"]), read("tables.npz")
        if manifest["format"] == 1:
            manifest, events, tables = from_format_1(manifest, read("rows.parquet"), tables)
        else:
            events = read("events.parquet")
        facts = {name: manifest[name] for name in ("split", "ordered", "resolved", "removed")}
        if "content.npz" in manifest["checksums"]:
            facts["content"] = read("content.npz")["vectors"]
        meaning, notes = _meaning_of(manifest["meaning"]), tuple(manifest["notes"])
        for_baskets = manifest["basket_blend"]
        run = Run(
            config=Config(**manifest["settings"] | settings),
            dataset=Dataset(users, items, events, meaning, notes=notes, **facts),
            text=TextVectors.from_arrays(read("text.npz")) if manifest["has_text"] else None,
            weights=list(read("weights.npz").values()),
            steps=manifest["steps"],
            blend=manifest["blend"] and Blend(**manifest["blend"]),
            tables=ScoreTables.from_arrays(tables),
            metrics=read("metrics.json"),
            lineage=tuple(manifest["lineage"]),
            basket_blend=for_baskets and Blend(**for_baskets),
            baskets=for_baskets and ScoreTables.from_arrays(read("baskets.npz")),
        )
        if "fits.npz" in manifest["checksums"]:
            run = _with_fits(run, read("fits.npz"))
        shape = len(run.tables.histories), len(run.tables.item_bias)
        if shape != run.dataset.shape or len(run.weights[0]) != sum(shape):
            raise damaged(folder, "tables.npz or weights.npz")
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise damaged(folder, f"one of {', '.join(sorted(FILES))}") from error
    return run


def _stored_fits(run: Run) -> Arrays:
    """The targets of two fits are left out, being the first neighbours in their tables."""
    arrays = {
        f"{name}.{part}": a for name, fit in run.fits.items() for part, a in vars(fit).items()
    }
    if run.nearest:
        arrays |= {f"nearest.{part}": a for part, a in run.nearest._asdict().items()}
    return {key: a for key, a in arrays.items() if key not in ("users.targets", "orders.targets")}


def _with_fits(run: Run, arrays: Arrays) -> Run:
    parts: dict[str, Arrays] = {}
    for key, array in arrays.items():
        name, part = key.split(".")
        parts.setdefault(name, {})[part] = array
    for name, tables in ("users", run.tables), ("orders", run.baskets):
        if tables is not None and name in parts:
            parts[name]["targets"] = tables.neighbours[:, : parts[name]["weights"].shape[2]]
    nearest = Nearest(**parts.pop("nearest")) if "nearest" in parts else None
    fits = {name: Regression(**own) for name, own in parts.items()}
    return dataclasses.replace(run, fits=fits, nearest=nearest)


def _stored_meaning(meaning: Meaning) -> dict[str, Any]:
    """JSON has no infinity, so the open end of the dislikes is null."""
    ends = meaning.dislikes and [end if math.isfinite(end) else None for end in meaning.dislikes]
    return dataclasses.asdict(meaning) | {"dislikes": ends}


def _meaning_of(stored: dict[str, Any]) -> Meaning:
    if ends := stored["dislikes"]:
        stored = stored | {"dislikes": [-math.inf if ends[0] is None else ends[0], ends[1]]}
    return Meaning(**{name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()})  # type: ignore[arg-type]


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
