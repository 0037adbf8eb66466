"""The CRBM on a GPU and on the same machine's cores: python -m benchmarks.gpu [SET]..."""

import sys

import torch

import trustgraph as tg
from benchmarks.inputs import named
from benchmarks.timing import show, timed
from trustgraph.data.demo import demo_community
from trustgraph.evaluation.measures import rating_scores
from trustgraph.evaluation.splits import holdout

if __name__ == "__main__":
    if not torch.cuda.is_available():
        print("torch finds no GPU.")
        sys.exit()
    print(f"{torch.cuda.get_device_name()}; {torch.get_num_threads()} CPU threads")
    show("data", "device", "fit, s", "RMSE")
    for name in sys.argv[1:] or ("epinions", "epinions-x10"):
        train, test, _ = holdout(named(name))
        for device in ("cuda", "cpu"):
            tg.fit(demo_community(), "crbm", device=device)
            _ = train.interactions
            model, seconds = timed(tg.fit, train, "crbm", device=device)
            show(
                name,
                device,
                seconds,
                f"{rating_scores(train.ratings, test, model.predict(test)['rating'])['rmse']:.4f}",
            )
