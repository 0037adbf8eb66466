"""Running the workers under uvicorn."""

import os
import signal
import sys
from contextlib import ExitStack
from tempfile import TemporaryDirectory

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

SHUTDOWN_SECONDS = 30  # for the requests in flight
KEEP_ALIVE_SECONDS = 75  # longer than proxies' usual 60, so that they never reuse a connection as it closes


class Protocol(HttpToolsProtocol):
    def send_400_response(self, msg: str) -> None:
        """In JSON, like every other failure."""
        body = b'{"detail": "The request is not valid HTTP, or its query is over 64 KB. POST takes long filters."}'
        head = b"HTTP/1.1 400 Bad Request\r\ncontent-type: application/json\r\nconnection: close\r\n"
        self.transport.write(b"%scontent-length: %d\r\n\r\n%s" % (head, len(body), body))
        self.transport.close()


def run(host: str, port: int, workers: int) -> None:
    """Until SIGINT or SIGTERM. Each worker opens the graph that the environment names."""
    for stop in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises the signal again once it has shut down
        signal.signal(stop, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        if workers > 1:  # it must be set before a worker imports prometheus_client
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = stack.enter_context(TemporaryDirectory())
        log = uvicorn.config.LOGGING_CONFIG
        uvicorn.run(
            "trustgraph.web.app:create_app",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            log_config=log | {"loggers": log["loggers"] | {"trustgraph": log["loggers"]["uvicorn"]}},
            access_log=False,  # queries hold members' ids
            proxy_headers=False,
            server_header=False,
            http=Protocol,
            ws="none",
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
            timeout_worker_healthcheck=120,  # compiling kernels holds the interpreter
        )
