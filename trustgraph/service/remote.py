"""Models' files behind an fsspec URL. No message shows what a URL may hold of a secret."""

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

lazy import fsspec

from trustgraph._util.paths import private_folder
from trustgraph.errors import StoreError
from trustgraph.models.serialization import FILES

S3_TRIES = 2  # s3fs's own, each of which botocore repeats


class Remote:
    """Each operation connects afresh, so it is safe after a fork, and sees new credentials and others' files."""

    def __init__(self, url: str) -> None:
        self._url = url

    def __str__(self) -> str:
        return _redacted(self._url).rstrip("/")

    def probe(self, path: str) -> None:
        """Fail unless files can be written, listed and deleted in that new folder."""
        with self._reaching("write") as (store, root):
            _make_folder(store, root, path)
            store.pipe_file(f"{root}/{path}/probe", b"")
            store.ls(f"{root}/{path}")
            store.rm_file(f"{root}/{path}/probe")

    def holds(self, path: str) -> bool:
        with self._reaching("read") as (store, root):
            return bool(store.exists(f"{root}/{path}/{FILES[-1]}"))

    def upload(self, folder: Path, path: str) -> None:
        with self._reaching("write") as (store, root):
            _make_folder(store, root, path)
            for name in FILES:
                store.put_file(str(folder / name), f"{root}/{path}/{name}")

    def download(self, path: str, files: list[IO[bytes]]) -> bool:
        """False if the model isn't there."""
        with self._reaching("read") as (store, root):
            try:
                for name, file in zip(FILES, files, strict=True):
                    with store.open(f"{root}/{path}/{name}") as source:
                        shutil.copyfileobj(source, file)
            except FileNotFoundError:
                _require_bucket(store, root)
                return False
        return True

    def delete(self, path: str, unwanted: Callable[[str], bool]) -> None:
        """The folders in that one whose names are unwanted."""
        with self._reaching("delete") as (store, root):
            for folder in store.ls(f"{root}/{path}", detail=False) if store.exists(f"{root}/{path}") else ():
                if folder.rstrip("/") != f"{root}/{path}".rstrip("/") and unwanted(Path(folder).name):
                    with suppress(FileNotFoundError):  # some servers list a folder for a while after it is emptied
                        store.rm(folder, recursive=True)

    @contextmanager
    def _reaching(self, verb: str) -> Iterator[tuple[Any, str]]:
        try:
            store, root = fsspec.url_to_fs(self._url, skip_instance_cache=True, use_listings_cache=False)
            if _is_s3(store):
                store.retries = S3_TRIES
            yield store, root.rstrip("/")
        except Exception as error:  # each driver has its own
            raise StoreError(f"Can't {verb} models in {self} (TRUSTGRAPH_MODELS): {self._cause(error)}.") from None

    def _cause(self, error: Exception) -> str:
        if isinstance(error, ImportError) and self._url.startswith(("s3:", "s3a:")):
            return "it needs the package s3fs. Run `pip install s3fs`"
        # A driver may quote any piece of the URL, so what it says is shown only if the URL has nothing to hide.
        said = _redacted(str(error)).rstrip(".") if _redacted(self._url) == self._url else ""
        if isinstance(error, PermissionError):
            return f"access was refused{f' ({said})' if said else ''}. Check the credentials, and what they may do"
        return said or type(error).__name__


def _is_s3(store: Any) -> bool:
    return "s3" in store.protocol


def _require_bucket(store: Any, root: str) -> None:
    if _is_s3(store):
        bucket = root.partition("/")[0]
        try:
            store.call_s3("list_objects_v2", Bucket=bucket, Prefix=root.partition("/")[2], MaxKeys=1)
        except FileNotFoundError:
            raise FileNotFoundError(f"there is no bucket {bucket!r}. Create it first") from None


def _make_folder(store: Any, root: str, path: str) -> None:
    if _is_s3(store):  # it needs no folders, and a mistyped name must not become a new bucket
        _require_bucket(store, root)
    elif "file" in store.protocol:
        private_folder(Path(root, path))
    else:
        store.makedirs(f"{root}/{path}", exist_ok=True)


def _redacted(text: str) -> str:
    return re.sub(r'\?[^\s"]+', "", re.sub(r"://.*@", "://***@", text))
