"""What one worker's routes share."""

from fastapi import Request

from trustgraph.service.serving import ServedGraph
from trustgraph.web.metrics import Metrics
from trustgraph.web.responses import Record
from trustgraph.web.scheduling import Batcher, Pool


class Service:
    def __init__(self, graph: ServedGraph) -> None:
        self.graph, self.metrics = graph, Metrics()
        # Apart, so that writes that wait on a lock delay no answer, and neither delays a probe.
        self.reads, self.writes, self.probes = Pool("reads"), Pool("writes"), Pool("probes")
        self.batcher = Batcher[list[Record]](self.reads, self.metrics.batches.observe)

    def close(self) -> None:
        for part in (self.writes, self.reads, self.probes, self.graph):
            part.close()


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service
