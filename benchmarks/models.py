"""Every model through the API, each in a process of its own: python -m benchmarks.models [SET]..."""

import resource
import sys
from multiprocessing import get_context

import trustgraph as tg
from benchmarks.inputs import named
from benchmarks.timing import show, timed
from trustgraph.data.demo import demo_community
from trustgraph.evaluation.splits import holdout
from trustgraph.models.registry import MODELS

LISTS = 100


def measure(name: str, model: str) -> None:
    tg.fit(demo_community(), model).recommend("ann")  # loads the kernels
    train, test, _ = holdout(named(name))
    fitted, fitting = timed(tg.fit, train, model)
    predicting, listing = timed(fitted.predict, test)[1], timed(fitted.recommend, train.user_ids.ids[:LISTS])[1]
    show(name, model, fitting, predicting, listing, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)


if __name__ == "__main__":
    show("data", "model", "fit, s", "predict the test pairs, s", f"{LISTS} lists, s", "peak MB")
    for name in sys.argv[1:] or ("filmtrust", "epinions"):
        for model in MODELS:
            child = get_context("spawn").Process(target=measure, args=(name, model))
            child.start()
            child.join()
