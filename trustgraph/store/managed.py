"""What the store needs of a server that it starts and stops itself. `LocalServer` implements it."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, Protocol

USERNAME = "neo4j"


class Running(NamedTuple):
    pid: int
    bolt: int
    http: int

    @property
    def uri(self) -> str:
        return f"bolt://127.0.0.1:{self.bolt}"

    @property
    def browser(self) -> str:
        return f"http://127.0.0.1:{self.http}/browser/?dbms=bolt://{USERNAME}@127.0.0.1:{self.bolt}"


class ManagedServer(Protocol):
    folder: Path
    password_file: Path

    def auth(self) -> tuple[str, str]: ...
    def running(self) -> Running | None: ...
    def start(self) -> Running: ...
    def stop(self) -> bool: ...
    def stopped(self) -> AbstractContextManager[bool]: ...
    def discard_upgrade(self) -> None: ...
