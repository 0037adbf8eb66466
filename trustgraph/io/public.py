"""The public data sets that `loaders/` describes: found in a folder or downloaded, then checked by their rows."""

import hashlib
import tomllib
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from http.client import HTTPException
from importlib.resources import files
from io import BytesIO
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import urlopen

import pandas as pd
from platformdirs import user_cache_dir
lazy from scipy.io import loadmat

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
    variable: str | None = None  # the matrix that holds the rows, in a MATLAB file
    no_rating: str | None = None  # a rating that stands for none: its rows are skipped

    @property
    def roles(self) -> list[str]:
        return self.columns.split(",")

    @property
    def own_roles(self) -> list[str]:
        """Those of its own kind of table. A category belongs to the items, though it is repeated on every rating."""
        return [role for role in self.roles if role not in ("_", "category")]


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
    options: dict[str, Any] = {f"{kind}_columns": file.own_roles for kind, file in described.items()}
    options |= {"items_columns": "item,category"} | description["options"]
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
    opened = cache(lambda kind: _local_table(public, kind, paths[kind]))

    def columns(kind: str, roles: list[str]) -> Table:
        table, places = opened(kind), [public.files[kind].roles.index(role) for role in roles]
        return table._replace(cells=table.cells.iloc[:, places].set_axis(range(len(roles)), axis=1), width=None)

    def items() -> Table:
        table = columns("ratings", ["item", "category"])
        return table._replace(cells=table.cells.drop_duplicates())

    tables: dict[str, Callable[[], Table]] = {
        kind: partial(columns, kind, file.own_roles) for kind, file in public.files.items()
    }
    if any("category" in file.roles for file in public.files.values()):
        tables["items"] = items
    data = dataset_of(tables, public.options)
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
    file = public.files[kind]
    table = (
        _matlab_table(content, name, file.variable) if file.variable else table_of(content, name, kind, public.options)
    )
    cells = table.cells.iloc[:, : len(file.roles)].astype("str").fillna("")
    cells = cells[(cells != "").any(axis=1)]
    if len(cells) != file.rows:
        raise InputError(f"{name} has {len(cells):,} rows, and the published {file.name} has {file.rows:,}.")
    if digest_of(cells) != file.digest:
        raise InputError(f"{name} has rows that differ from those of the published {file.name}.")
    if file.no_rating is None:
        return table
    return table._replace(cells=table.cells[table.cells.iloc[:, file.roles.index("rating")] != file.no_rating])


def _matlab_table(content: bytes, name: str, variable: str) -> Table:
    """Of a matrix of whole numbers."""
    try:
        cells = pd.DataFrame(loadmat(BytesIO(content), variable_names=[variable])[variable]).astype("int64")
    except Exception as error:  # scipy passes on whatever its parsers raise
        raise InputError(f"{name} isn't a MATLAB file with a matrix of numbers called {variable!r}.") from error
    return Table(name, cells.astype("str").set_axis(cells.index + 1), "row")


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
