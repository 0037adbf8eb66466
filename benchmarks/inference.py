"""Trust inference and clustering on Epinions, against one scipy breadth-first search for each sampled graph.

    TRUSTGRAPH_DATA=FOLDER python -m benchmarks.inference

Both sides search the same sampled graphs, and must agree. Times are CPU seconds, so threads give no advantage.
"""

from collections.abc import Callable
from time import process_time

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

import trustgraph as tg
from benchmarks.inputs import named
from trustgraph._util.arrays import Floats, Indices, Mask
from trustgraph.trust import clusters
from trustgraph.trust.inference import Inference, default_strength
from trustgraph.trust.sampling import WORD, Samples

SAMPLES = 1024
SOURCES = 20


def timed[Result](work: Callable[..., Result], *arguments: object) -> tuple[Result, float]:
    start = process_time()
    return work(*arguments), process_time() - start


def with_scipy(samples: Samples, sources: Indices) -> tuple[Floats, float, float]:
    """The probabilities, the time to draw the graphs with numpy, and the time of one source's searches."""
    edges, rng, users = samples.edges, np.random.default_rng(0), samples.edges.n_rows()
    counts, drawing, searching = np.zeros((len(sources), users)), 0.0, 0.0

    def graph_of(kept: Mask) -> csr_array:
        indptr, indices, values = edges.where(kept)
        return csr_array((values, indices, indptr.astype(np.int32)), shape=(users, users))

    def search(graph: csr_array) -> None:
        for row, source in zip(counts, sources, strict=True):
            row[breadth_first_order(graph, source, return_predecessors=False)] += 1

    for sample in range(SAMPLES):
        drawing += timed(lambda: graph_of(rng.random(len(edges.values), np.float32) < edges.values))[1]
        ours = samples.present[sample // WORD] >> np.uint64(sample % WORD) & np.uint64(1) > 0
        searching += timed(search, graph_of(ours))[1]
    return counts / SAMPLES, drawing, searching / len(sources)


def measure(data: tg.Dataset, strength: float, sources: Indices) -> dict[str, float]:
    inference, everyone = Inference(data.interactions, strength, SAMPLES), np.arange(data.interactions.n_users)
    expected, scipy_drawing, scipy_source = with_scipy(inference.both_ways()[0], sources)
    first = timed(inference.grid, sources[:1], everyone)[1]
    rows, times = zip(*(timed(inference.grid, source, everyone) for source in sources[:, None]), strict=True)
    if not np.array_equal(np.concatenate(rows), expected):
        raise SystemExit("The two sides disagree.")

    def ask(source: str) -> pd.DataFrame:
        return tg.infer_trust(data, source, strength=strength, samples=SAMPLES)

    names = data.user_ids.names(sources)
    ask(names[0])
    with_frame = float(np.mean([timed(ask, name)[1] for name in names]))
    return {
        "scipy, one source (ms)": 1000 * scipy_source,
        "ours, one source (ms)": 1000 * float(np.mean(times)),
        "  speed-up (target: 10)": scipy_source / float(np.mean(times)),
        "ours, as infer_trust's sorted frame (ms)": 1000 * with_frame,
        "  speed-up through infer_trust": scipy_source / with_frame,
        "scipy, drawing the graphs and a first source (ms)": 1000 * (scipy_drawing + scipy_source),
        "ours, drawing the graphs and a first source (ms)": 1000 * first,
        "  speed-up with drawing": (scipy_drawing + scipy_source) / first,
    }


def main() -> None:
    data = named("epinions")
    interactions = data.interactions
    sources = np.random.default_rng(0).choice(np.flatnonzero(interactions.trusted.sizes()), SOURCES, replace=False)
    tg.cluster(data), tg.infer_trust(data, data.user_ids.ids[0])  # compiles the kernels
    default = default_strength(interactions)
    table = pd.DataFrame({f"strength {each}": measure(data, each, sources) for each in (default, 0.5)})
    print(f"{SAMPLES:,} samples; means over {SOURCES} random users who trust someone\n{table.round(1).to_string()}\n")

    allowed = 100 * table.iloc[0, 0] / 1000
    for samples in (clusters.SAMPLES, SAMPLES):
        seconds = timed(lambda count: tg.cluster(data, samples=count), samples)[1]
        print(f"Clustering {len(data.user_ids):,} users with {samples:,} samples: {seconds:.1f} s")
    print(f"100 scipy sources at the default strength (the target): {allowed:.1f} s")


if __name__ == "__main__":
    main()
