"""The public data sets that `loaders/` describes: found in a folder or downloaded, then checked by their rows."""

import hashlib
import tomllib
from dataclasses import replace
from functools import partial
from http.client import HTTPException
from importlib.resources import files
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import urlopen

import pandas as pd
from platformdirs import user_cache_dir

from trustgraph._util.atomic import atomic_write
from trustgraph._util.progress import task
from trustgraph.data.dataset import Dataset
from trustgraph.data.options import ReadOptions
from trustgraph.data.table import Table
from trustgraph.errors import InputError
from trustgraph.io.reading import dataset_of
from trustgraph.io.sources import table_of
from trustgraph.io.unpacking import file_bytes, unpacked, within_limit

PATIENCE_SECONDS = 10


class PublicFile(NamedTuple):
    name: str  # unpacked, as its publisher names it
    urls: list[str]  # copies, tried in order
    columns: str
    rows: int
    digest: str  # see `digest_of`


class PublicSet(NamedTuple):
    name: str
    credit: str
    page: str
    files: dict[str, PublicFile]  # by kind
    options: ReadOptions


def public_names() -> list[str]:
    names = (entry.name for entry in files("trustgraph.loaders").iterdir())
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


def public_set(name: str) -> PublicSet:
    if name not in public_names():
        raise InputError(f"There is no public data set {name!r}. There are {', '.join(public_names())}.")
    description = tomllib.loads(files("trustgraph.loaders").joinpath(f"{name}.toml").read_text("utf-8"))
    described = {kind: PublicFile(**file) for kind, file in description["files"].items()}
    options: dict[str, Any] = {f"{kind}_columns": file.columns for kind, file in described.items()}
    options |= description["options"]
    return PublicSet(name, description["credit"], description["page"], described, ReadOptions(header=False, **options))


def read_public(name: str, folder: str | PathLike[str] | None = None) -> Dataset:
    """Read a public set from its folder or that folder's parent. With no folder, download it once for this user."""
    public = public_set(name)
    if folder is None:
        home = Path(user_cache_dir("trustgraph")) / "data" / name
        _download(public, home)
    else:
        home = Path(folder).expanduser()
        home = home / name if (home / name).is_dir() else home
    paths = {kind: path for kind, file in public.files.items() if (path := _found(file, home))}
    if len(paths) < len(public.files):
        raise InputError(f"{home} lacks files of {name}. {_by_hand(public, home)}")
    data = dataset_of({kind: partial(_local_table, public, kind, path) for kind, path in paths.items()}, public.options)
    return replace(data, notes=[*data.notes, f"Please cite the source of {name}: {public.credit}."])


def digest_of(cells: pd.DataFrame) -> str:
    """The SHA-256 of the cells, column by column, each followed by a line feed. Packing and line ends don't count."""
    digest = hashlib.sha256()
    for _, column in cells.items():
        digest.update(("\n".join(column.tolist()) + "\n").encode())
    return digest.hexdigest()


def _found(file: PublicFile, folder: Path) -> Path | None:
    """The file itself, or one of the archives that it is published in."""
    archives = [PurePosixPath(urlsplit(url).path).name for url in file.urls]
    return next((folder / name for name in [file.name, *archives] if (folder / name).is_file()), None)


def _local_table(public: PublicSet, kind: str, path: Path) -> Table:
    try:
        return _verified_table(public, kind, file_bytes(str(path), str(path), public.files[kind].name), str(path))
    except InputError as error:
        raise InputError(f"{error} Get it again from {public.page}, or load it as your own with --{kind}.") from error


def _verified_table(public: PublicSet, kind: str, content: bytes, name: str) -> Table:
    file, table = public.files[kind], table_of(content, name, kind, public.options)
    cells = table.cells.iloc[:, : len(file.columns.split(","))].astype("str").fillna("")
    cells = cells[(cells != "").any(axis=1)]
    if len(cells) != file.rows:
        raise InputError(f"{name} has {len(cells):,} rows, and the published {file.name} has {file.rows:,}.")
    if digest_of(cells) != file.digest:
        raise InputError(f"{name} has rows that differ from those of the published {file.name}.")
    return table


def _download(public: PublicSet, folder: Path) -> None:
    """Only verified files are kept."""
    archives: dict[str, bytes] = {}
    for kind, file in public.files.items():
        if _found(file, folder):
            continue
        failures = []
        for url in file.urls:
            try:
                if not archives.get(url):
                    with task(f"Downloading {url}"), urlopen(url, timeout=PATIENCE_SECONDS) as response:
                        archives[url] = within_limit(response, url)
                content = unpacked(archives[url], url, file.name)
                _verified_table(public, kind, content, "the download")
                folder.mkdir(parents=True, exist_ok=True)
                with atomic_write(folder / file.name) as (draft,):
                    draft.write(content)
                break
            except (OSError, HTTPException, InputError) as error:
                failures.append(f"{url}: {getattr(error, 'reason', error)}")
        else:
            raise InputError(f"Can't download {public.name} ({'; '.join(failures)}). {_by_hand(public, folder)}")


def _by_hand(public: PublicSet, folder: Path) -> str:
    names = " and ".join(file.name for file in public.files.values())
    return f"Get {names} from {public.page}. Put what you get in {folder}, or name its folder with --from."
