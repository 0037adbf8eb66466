"""Commands as whole processes, with peak memory: python -m benchmarks.commands [SET]... [--only COMMAND...]"""

import argparse
import re
import sys
from collections.abc import Collection
from pathlib import Path
from statistics import median

import numpy as np

import trustgraph as tg
from benchmarks.inputs import load_command, named
from benchmarks.timing import TRUSTGRAPH, process, scratch_server, show, timed
from trustgraph.data.demo import demo_community

REPEATS = 9
NEW_SHARE = 0.01  # of the ratings and the trust, which come between the fit and the refit
COMMANDS = (
    "refit",
    "recommend-all",
    "status",
    "predict",
    "predict-pairs",
    "recommend",
    "infer",
    "cluster",
    "rate",
    "export",
)
# The most times as long as `tg.fit`, or as importing pandas and the driver.
TARGETS = {"fit": 2, "refit": 1.5, "predict": 3, "recommend": 3, "infer": 10}


def side_by_side(label: str, ours: list[str], python_code: str, *target: str) -> None:
    runs = [(process(TRUSTGRAPH, *ours)[0], process(sys.executable, "-c", python_code)[0]) for _ in range(REPEATS)]
    our_seconds, other = map(median, zip(*runs, strict=True))
    show(f"{label}: s, `{python_code}` s, ratio", our_seconds, other, our_seconds / other, *target)


def old_and_new(data: tg.Dataset) -> tuple[tg.Dataset, tg.Dataset]:
    tables = [(frame, np.random.default_rng(0).random(len(frame)) < NEW_SHARE) for frame in (data.ratings, data.trust)]
    return tg.Dataset(*(frame[~new] for frame, new in tables)), tg.Dataset(*(frame[new] for frame, new in tables))


def measure(name: str, chosen: Collection[str]) -> dict[str, tuple[float, float]]:
    """Each command's seconds and peak megabytes. `load`, which starts the server, and `fit` always run."""
    with scratch_server(started=False) as server:
        data, folder, figures = named(name), server.folder.parent, {}

        def run(label: str, *command: object) -> float:
            figures[label] = process(TRUSTGRAPH, *command)
            show(name, label, *figures[label])
            return figures[label][0]

        def against_tg_fit(label: str, seconds: float) -> None:
            if "refit" in chosen:
                ratio = seconds / in_python
                show(f"{name}, {label}: s, `tg.fit` s, ratio", seconds, in_python, ratio, f"at most {TARGETS[label]}")

        data.ratings[::10].to_csv(folder / "pairs.csv", index=False)
        user, item = data.trust["truster"].iloc[0], data.ratings["item"].iloc[0]
        data, new = old_and_new(data) if "refit" in chosen else (data, data)
        in_python = timed(tg.fit, data)[1] if "refit" in chosen else 0.0
        load = load_command(data, folder)
        del data
        run("load", *load)
        against_tg_fit("fit", run("fit", "fit"))
        if "refit" in chosen:
            process(TRUSTGRAPH, *load_command(new, folder))
            against_tg_fit("refit", run("refit", "fit"))
        del new
        commands: dict[str, list[str]] = {
            "recommend-all": ["recommend", "--all", "--format", "csv"],
            "status": ["status"],
            "predict": ["predict", user, item],
            "predict-pairs": ["predict", "--pairs", str(folder / "pairs.csv"), "--format", "csv"],
            "recommend": ["recommend", user],
            "infer": ["infer", user],
            "cluster": ["cluster"],
            "rate": ["rate", user, item, "3"],
            "export": ["export", str(folder / "export")],
        }
        for label in filter(chosen.__contains__, commands):
            run(label, *commands[label])  # the first after a write may have to scan the graph
            if label in TARGETS:
                side_by_side(f"{name}, {label}", commands[label], "import pandas, neo4j", f"at most {TARGETS[label]}")
            elif label == "status":
                run("status, again", "status")
        peak = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.start().pid}/status").read_text())[0]
        show(name, "the server's peak MB", int(peak) // 1024)
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["filmtrust", "epinions", "epinions-x10"], metavar="SET")
    parser.add_argument("--only", nargs="+", choices=COMMANDS, default=COMMANDS, help="refit times `tg.fit` too")
    arguments = parser.parse_args()
    for model in ("blend", "crbm-prtw"):  # compiles the kernels
        tg.fit(demo_community(), model).recommend("ann")
    tg.cluster(demo_community()), tg.infer_trust(demo_community(), "ann")
    side_by_side("--help", ["--help"], "pass")
    show("data", "command", "s", "peak MB")
    measured = {name: measure(name, arguments.only) for name in arguments.sets}
    if {"epinions", "epinions-x10"} <= measured.keys():
        for (label, small), large in zip(measured["epinions"].items(), measured["epinions-x10"].values(), strict=True):
            show(f"{label}, at ten times the size: times the time, the memory", *np.divide(large, small))
