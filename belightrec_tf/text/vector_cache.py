"""BERT vectors kept text by text, so that only new texts are ever encoded."""

import hashlib
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from tqdm import tqdm

from belightrec_tf.config import Config
from belightrec_tf.runtime.progress import progress_bar
from belightrec_tf.runtime.sharing import TEAM, from_chief, is_chief, on_each
from belightrec_tf.runtime.storage import DAMAGED, Arrays, content_key, write_arrays
from belightrec_tf.text.encoders.encoder import load_encoder, precision_of
from belightrec_tf.text.encoders.sources import sources_of
from belightrec_tf.text.encoders.usage import usage_of

logger = logging.getLogger(__name__)

SAVE_SECONDS = 5.0
"""The most work that a kill can lose."""


def cached_vectors(texts: Sequence[str], config: Config) -> dict[str, np.ndarray]:
    """The unit vector of each of `texts`, which are distinct and not empty.

    The cache is a folder of files that are written once and never changed, so it needs no lock.
    Of several workers, the chief has the cache.
    """
    sources, usage = on_each(lambda: (sources_of(config), usage_of(config)))
    keys = [source and source.key for source in sources]
    own = [usage.pooling, usage.item_prompt] if usage.pooling != "mean" or usage.item_prompt else []
    name = content_key(keys, config.max_tokens, precision_of(config), *own)
    folder = config.cache_path / "vectors" / name
    found = _chiefs(folder, texts) if TEAM.get() else _read(folder, texts)
    if missing := [text for text in texts if text not in found]:
        found |= _encode(missing, config, folder)
    return found


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()[:16]


def _chiefs(folder: Path, texts: Sequence[str]) -> dict[str, np.ndarray]:
    def read() -> Arrays:
        found = _read(folder, texts)
        rows = [row for row, text in enumerate(texts) if text in found]
        return {"rows": np.array(rows, int), "vectors": np.array([found[texts[r]] for r in rows])}

    held = from_chief(read)
    return dict(zip([texts[row] for row in held["rows"]], held["vectors"], strict=True))


def _read(folder: Path, texts: Sequence[str]) -> dict[str, np.ndarray]:
    found: dict[str, np.ndarray] = {}
    wanted = {_digest(text): text for text in texts}
    for path in sorted(folder.glob("[!.]*.npz")):
        try:
            # The vectors of other catalogues are never read, only their digests.
            with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                digests = stored["digests"].tolist()
                if rows := [row for row, digest in enumerate(digests) if digest in wanted]:
                    texts = [wanted[digests[row]] for row in rows]
                    found.update(zip(texts, stored["vectors"][rows], strict=True))
        except DAMAGED:
            logger.info("Dropping the damaged cache entry %s", path)
            with suppress(OSError):
                path.unlink()
    return found


def _write(folder: Path, vectors: dict[str, np.ndarray]) -> None:
    if vectors and is_chief():
        digests = np.array([_digest(text) for text in vectors], "V16")
        arrays = {"digests": digests, "vectors": np.stack(list(vectors.values()))}
        try:
            write_arrays(folder / f"{content_key(digests)}.npz", arrays)
        except OSError as error:
            logger.warning("Text vectors are not kept in %s: %s", folder, error.strerror)


def _encode(texts: list[str], config: Config, folder: Path) -> dict[str, np.ndarray]:
    encoder = on_each(lambda: load_encoder(config))
    tokens = encoder.tokenize(texts)
    logger.info(
        "Encoding %d new texts with %s; %.0f%% are cut at %d tokens",
        len(texts),
        config.encoder,
        100 * tokens.cut.mean(),
        config.max_tokens,
    )
    saved: dict[str, np.ndarray] = {}
    unsaved: dict[str, np.ndarray] = {}
    total, done = int(tokens.lengths.sum()), 0
    last_save = time.monotonic()
    with progress_bar("Encoding", total, "token", unit_scale=True) as bar:
        try:
            for rows, vectors in encoder.batches(tokens, precision_of(config)):
                unsaved.update(zip([texts[row] for row in rows], vectors, strict=True))
                bar.update(count := int(tokens.lengths[rows].sum()))
                done += count
                if (seconds := time.monotonic() - last_save) >= SAVE_SECONDS:
                    if not saved and done < total:
                        left = tqdm.format_interval(seconds * (total - done) / done)
                        logger.info("Encoding should take about %s more", left)
                    _write(folder, unsaved)
                    saved |= unsaved
                    unsaved, last_save = {}, time.monotonic()
        finally:
            _write(folder, unsaved)
    return saved | unsaved
