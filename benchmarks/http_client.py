"""A `trustgraph serve` process, and a client that costs little, since the two share a machine."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from secrets import token_hex
from typing import Any, NamedTuple
from urllib.parse import urlencode

import psutil

KEY = token_hex(16)


class Served(NamedTuple):
    port: int
    process: psutil.Process

    def megabytes(self) -> float:
        """With each shared page counted once."""
        return sum(each.memory_full_info().pss for each in (self.process, *self.process.children())) / 1e6


class Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    @classmethod
    async def to(cls, port: int) -> Connection:
        return cls(*await asyncio.open_connection("127.0.0.1", port))

    async def ask(self, method: str, path: str, body: Any = None, **query: Any) -> tuple[int, bytes]:
        content = b"" if body is None else json.dumps(body).encode()
        head = f"{method} {path}?{urlencode(query)} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {KEY}\r\n"
        self._writer.write(f"{head}Content-Length: {len(content)}\r\n\r\n".encode() + content)
        headers = await self._reader.readuntil(b"\r\n\r\n")
        length = int(headers.partition(b"content-length: ")[2].partition(b"\r")[0])
        return int(headers[9:12]), await self._reader.readexactly(length)

    def close(self) -> None:
        self._writer.close()


async def is_ready(port: int) -> bool:
    with suppress(ConnectionRefusedError):
        connection = await Connection.to(port)
        status, _ = await connection.ask("GET", "/ready")
        connection.close()
        return status == 200
    return False


@contextmanager
def served(workers: int = 1) -> Iterator[Served]:
    """The graph that the environment names, once the service is ready."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "trustgraph", "serve", "--port", str(port), "--workers", str(workers)]
    with subprocess.Popen(command, env=os.environ | {"TRUSTGRAPH_API_KEY": KEY}) as process:
        try:
            while not asyncio.run(is_ready(port)):
                if process.poll() is not None:
                    raise SystemExit("The service didn't start.")
                time.sleep(0.2)
            yield Served(port, psutil.Process(process.pid))
        finally:
            process.terminate()
