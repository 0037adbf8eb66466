"""Where the local database and the fitted models live."""

import os
from os import PathLike
from pathlib import Path

lazy from platformdirs import user_data_path


def home_folder(given: str | PathLike[str] | None = None) -> Path:
    if chosen := given or os.environ.get("TRUSTGRAPH_HOME"):
        return Path(chosen).expanduser().resolve()
    return user_data_path("trustgraph").resolve()


def private_folder(path: Path) -> Path:
    """Make a folder that only its owner can enter: trust statements are often private."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True, parent_mode=0o700)
    return path
