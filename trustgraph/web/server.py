"""Running the workers under uvicorn."""

import os
from contextlib import ExitStack
from tempfile import TemporaryDirectory

import uvicorn

SHUTDOWN_SECONDS = 30  # for the requests in flight
KEEP_ALIVE_SECONDS = 75  # longer than proxies' usual 60, so that they never reuse a connection as it closes


def run(host: str, port: int, workers: int) -> None:
    """Until SIGINT or SIGTERM. Each worker opens the graph that the environment names."""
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
            ws="none",
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
            timeout_worker_healthcheck=120,  # compiling kernels holds the interpreter
        )
