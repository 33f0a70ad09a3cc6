"""Paths as users type them."""

import os
from pathlib import Path


def user_path(path: str | os.PathLike) -> Path:
    """Expands `~` as a shell does: a `~name` that is nobody's home stays as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises on such a name)
