"""Graphs of unusual shape, through the API: python -m benchmarks.shapes [MODEL]..."""

import sys

import trustgraph as tg
from benchmarks.inputs import shapes
from benchmarks.timing import show, timed
from trustgraph.data.demo import demo_community

if __name__ == "__main__":
    show("shape", "model", "fit, s", "5,000 predictions, s", "one for user 0, s", "a list for user 0, s")
    for name, data in shapes().items():
        pairs = data.ratings.sample(5_000, random_state=0).assign(
            item=data.ratings["item"].sample(5_000, random_state=1).array
        )
        for model in sys.argv[1:] or ("blend", "crbm-prtw"):
            tg.fit(demo_community(), model).recommend("ann")  # loads the kernels
            fitted, seconds = timed(tg.fit, data, model)
            calls = (fitted.predict, pairs), (fitted.predict, [("0", "59999")]), (fitted.recommend, "0")
            show(name, model, seconds, *(timed(*call)[1] for call in calls))
        show(name, "cluster, s; infer from user 0, s", timed(tg.cluster, data)[1], timed(tg.infer_trust, data, "0")[1])
