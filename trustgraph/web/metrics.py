"""Prometheus metrics, summed over the workers."""

import os
from collections import defaultdict
from functools import cache
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
SECONDS = 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10
REQUESTS, LATENCY = "trustgraph_requests_total", "trustgraph_request_seconds"


class Metrics:
    def __init__(self) -> None:
        own = self._registry = CollectorRegistry()
        requests = Counter(REQUESTS, "Requests answered.", ("method", "route", "status"), registry=own)
        latency = Histogram(LATENCY, "Time to answer.", ("method", "route"), registry=own, buckets=SECONDS)
        self._requests, self._latency = cache(requests.labels), cache(latency.labels)
        sizes = [2**power for power in range(9)]
        self.batches = Histogram("trustgraph_batch_users", "Users scored together.", registry=own, buckets=sizes)
        self.fitted_at = Gauge(
            "trustgraph_model_fitted_timestamp_seconds",
            "When the model that answers was fitted.",
            registry=own,
            multiprocess_mode="mostrecent",
        )
        if SHARED_FOLDER in os.environ:
            self._registry = CollectorRegistry()
            MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]

    def count(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests(method, route, status).inc()
        self._latency(method, route).observe(seconds)

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def by_route(self) -> dict[str, dict[str, Any]]:
        """Each route's `requests` and `failed` ones so far, and how many took at most each of `SECONDS`."""
        routes = defaultdict[str, dict[str, Any]](lambda: {"requests": 0, "failed": 0, "within": {}})
        for name, labels, value, *_ in (sample for family in self._registry.collect() for sample in family.samples):
            if name not in (REQUESTS, f"{LATENCY}_bucket"):
                continue
            route = routes[f"{labels['method']} {labels['route']}"]
            if name == REQUESTS:
                route["requests"] += int(value)
                route["failed"] += int(value) * (int(labels["status"]) >= 400)
            elif labels["le"] != "+Inf":
                route["within"][labels["le"]] = int(value)
        return routes
