"""How an encoder becomes a SavedModel on this disk."""

import gc
import logging
import tarfile
import urllib.parse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from belightrec_tf.errors import InputError
from belightrec_tf.runtime.storage import staged
from belightrec_tf.runtime.transfer import discard_staged, downloaded
from belightrec_tf.text.encoders.sources import HUGGING_FACE_FILES, Source

logger = logging.getLogger(__name__)

LONGEST_WAIT = 86_400
"""Users of mirrors set the hub's timeouts to years, and its sockets overflow past 24 days."""


def fetch(source: Source, target: Path) -> None:
    """Downloads or converts `source` into the Hub form at `target`, whole or not at all.

    The caller holds a lock on `target`.
    """
    logger.info("Preparing the encoder %s, once", source.address)
    discard_staged(target)
    if source.is_hub_form:
        _download_handle(source.address, target)
        return
    from belightrec_tf.text.encoders.conversion import bert_settings, convert

    # A model of another kind is refused before its weights are downloaded.
    bert_settings(hugging_face_files(source, ["config.json"]))
    with staged(target) as draft:
        files = [*HUGGING_FACE_FILES, "sentence_bert_config.json"]
        convert(hugging_face_files(source, files), draft)
    gc.collect()  # Traced code holds a copy of the weights, and another is about to be loaded.


def hugging_face_files(source: Source, patterns: Sequence[str]) -> Path:
    """A folder that holds those of the model's files that match `patterns`."""
    if source.is_folder:
        return Path(source.address)
    return hub_folder(source.address, patterns)


def hub_folder(name: str, patterns: Sequence[str]) -> Path:
    from huggingface_hub import constants, snapshot_download
    from huggingface_hub.utils import tqdm

    for wait in "HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT":
        setattr(constants, wait, min(getattr(constants, wait), LONGEST_WAIT))

    class NoBar(tqdm):
        """The hub leaves its bars open, and they would be redrawn until the process ends."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})

    return Path(snapshot_download(name, allow_patterns=list(patterns), tqdm_class=NoBar))


def _download_handle(handle: str, target: Path) -> None:
    """Asks as `tensorflow_hub` does, whose own download neither resumes nor times out."""
    parts = urllib.parse.urlsplit(handle)
    query = "&".join(filter(None, [parts.query, "tf-hub-format=compressed"]))
    url = parts._replace(query=query).geturl()
    with downloaded(url, target, "the encoder") as packed, staged(target) as draft:
        try:
            with tarfile.open(packed) as archive:
                archive.extractall(draft, filter="data")
        except (tarfile.TarError, EOFError) as error:
            raise InputError("what the server sent is not a model's archive") from error
