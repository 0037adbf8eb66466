"""Inference for one question from a source or two, which doesn't repay finding hubs or keeping the samples."""

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph._util.compiled import in_blocks
from trustgraph.sparse.csr import CSR
from trustgraph.trust.inference import Inference
from trustgraph.trust.sampling import ALL, WORD, Samples, count_reaching, edge_keys, new_search, sample_edges

MOST_SOURCES = 2


class DirectInference(Inference):
    """The same samples, and so the same answers. Each thread draws 64 at a time, searches them and drops them."""

    def probabilities(self, sources: Indices, targets: CSR) -> Floats:
        edges, sources = self._probabilities, sources.astype(np.int64)
        keys, users = edge_keys(edges, self._user_keys, np.uint64(self.seed)), edges.n_rows()
        no_hub = np.zeros((users, 1), np.uint64)

        def block(start: int, stop: int) -> Indices:
            counts, present = np.zeros(len(targets.indices), np.int32), np.empty((1, len(keys)), np.uint64)
            for word in range(start, stop):
                live = np.array([ALL >> np.uint64(max(0, (word + 1) * WORD - self.samples))])
                sample_edges(keys, edges.values, word, live[0], present[0])
                samples = Samples(edges, present, live, no_hub, no_hub)
                counts += count_reaching(samples, self._distrusted, sources, targets, new_search(users))
            return counts

        blocks = in_blocks(block, -(-self.samples // WORD), "Inferring trust", max(1, 100_000 // (len(keys) + 1)))
        return np.asarray(np.sum(blocks, axis=0) / self.samples)
