"""Commands under seeded faults, against a model of what was acknowledged.

TRUSTGRAPH_FAULT_POINTS=200 makes the long run, and TRUSTGRAPH_FAULT_SEED another one.
"""

import os
import random
import time
from collections import Counter
from contextlib import closing
from itertools import accumulate, cycle
from typing import NamedTuple

import pandas as pd
import psutil

import trustgraph as tg
from tests.faults import Command, Relay, hurry
from tests.graphs import cypher, export_files, wipe
from trustgraph.errors import InputError, ModelError, StoreError
from trustgraph.store.local.server_process import has_ended
from trustgraph.store.state import LOAD, REPLACE, read_state

POINTS = int(os.environ.get("TRUSTGRAPH_FAULT_POINTS", "13"))
SEED = int(os.environ.get("TRUSTGRAPH_FAULT_SEED", "0"))
FAULTS = ["kill", "pause", "cut", "interleave"] * 3 + ["restart"]
USERS, ITEMS = [f"u{k}" for k in range(10)], [f"i{k}" for k in range(6)]
NOW = pd.Timestamp("2020-01-01", tz="UTC")  # stands for the time of any edit: loads' dates are all earlier
MARKS = {"load": LOAD, "replace": REPLACE}
# About how many sessions each call opens, and how often it is the one disturbed.
CALLS = {
    "load": (28, 6),
    "replace": (45, 5),
    "fit": (32, 4),
    "cluster": (14, 1),
    "write_recommendations": (20, 2),
    "export": (7, 1),
    "edit": (1, 3),
}


class Call(NamedTuple):
    name: str
    method: str
    arguments: tuple = ()
    options: frozendict = frozendict()


def edges_of(data):
    """The model of a graph: (table, user, end) → (value, time)."""
    edges = {}
    for table in ("ratings", "trust"):
        frame = getattr(data, table)
        for user, end, value, at in frame.reindex(columns=[*frame.columns[:3], "at"]).itertuples(index=False):
            edges[table, user, end] = value, None if pd.isna(at) else min(at, NOW)
    return edges


def after(edges, call):
    """The rules, as plainly as they can be put."""
    edges, arguments = dict(edges), call.arguments
    match call.method:
        case "load" if call.name == "replace":
            return edges_of(arguments[0])
        case "load":
            for key, (value, at) in edges_of(arguments[0]).items():
                stored = edges.get(key, (None, None))[1]
                if at is None or stored is None or at >= stored:
                    edges[key] = value, at or stored
        case "rate" | "trust":
            edges["ratings" if call.method == "rate" else "trust", *arguments[:2]] = arguments[2], NOW
        case "unrate" | "untrust":
            edges.pop(("ratings" if call.method == "unrate" else "trust", *arguments), None)
        case "forget":
            return {key: edge for key, edge in edges.items() if arguments[0] not in key}
    return edges


class Run:
    def __init__(self, graph, server, relay, folder):
        self.graph, self.server, self.relay, self.folder = graph, server, relay, folder
        self.rng, self.edges, self.serial = random.Random(SEED), {}, 0

    def draw(self, name, dated=True):
        rng = self.rng
        self.serial += 1
        if name in ("load", "replace"):
            return Call(name, "load", (self.some_data(name, dated),), frozendict(replace=name == "replace"))
        if name == "edit":
            (user, other), item = rng.sample(USERS, 2), rng.choice(ITEMS)
            edits = {
                "rate": (user, item, rng.randint(1, 5)),
                "trust": (user, other, rng.choice([-1, 0.5, 1])),
                "unrate": (user, item),
                "untrust": (user, other),
                "forget": (user,),
            }
            return Call(name, *rng.choice([*edits.items()]))
        arguments = {"fit": (rng.choice(["baseline", "crbm-prtw"]),), "export": (self.folder / str(self.serial),)}
        return Call(name, name, arguments.get(name, ()))

    def some_data(self, name, dated):
        """A replacement brings an item of its own, by which a model of older data would show."""
        rng = self.rng
        ratings = [(user, item, rng.randint(1, 5)) for user in USERS for item in rng.sample(ITEMS, 3)]
        ratings += [("keeper", f"mark{self.serial}", 3)] * (name == "replace")
        trust = [(user, other, rng.choice([-1, 0.5, 1])) for user in USERS for other in USERS if rng.random() < 0.3]
        frames = (
            pd.DataFrame(ratings, columns=["user", "item", "rating"]),
            pd.DataFrame(trust, columns=["truster", "trustee", "value"]),
        )
        for frame in frames if dated else ():
            frame["at"] = [NOW - pd.Timedelta(seconds=rng.randrange(1, 10**8)) for _ in frame.index]
        return tg.Dataset.read(*frames, rating_scale=(1, 5))

    def attempt(self, call):
        """Whether the call was acknowledged. Undisturbed, only these few refusals are in order."""
        try:
            getattr(self.graph, call.method)(*call.arguments, **call.options)
        except (InputError, ModelError, StoreError) as error:
            assert any(cause in str(error) for cause in ("was cut short", "no user", "No model")), error
            return False
        return True

    def point(self, fault):
        """Disturb one call, make others meanwhile, and finish what was cut short. False if it ended too soon."""
        rng = self.rng
        (name,) = rng.choices([*CALLS], [weight for _, weight in CALLS.values()])
        dated = rng.random() < 0.7
        call = self.draw(name, dated)
        connection = {"uri": self.relay.uri, "auth": self.server.auth(), "home": self.graph._home}
        command = Command(
            connection, *call[1:], rng.randint(1, CALLS[name][0]), rng.choice([0, 1, 1]) * rng.random() / 100
        )
        try:
            disturbed = command.freezes()
            begun = MARKS.get(name) in read_state(self.graph._database).unfinished
            if disturbed:
                self.disturb(fault, command)
            others = [self.draw("edit") for _ in range(3)]
            if fault in ("pause", "interleave") or rng.random() < 0.3:
                names = ["replace", "fit", "cluster", "write_recommendations"] + ["load"] * (2 * dated)
                others.insert(rng.randint(0, 3), self.draw(rng.choice(names)))
            others = [other for other in others if self.attempt(other)]
            outcome = command.outcome()
        finally:
            command.process.kill()
        self.settle(call, outcome == "done", begun, others)
        return disturbed and (name, type(outcome).__name__ if isinstance(outcome, Exception) else outcome)

    def disturb(self, fault, command):
        if fault == "kill":
            command.process.kill()
        elif fault == "cut":
            self.relay.cut()
        elif fault == "restart":
            if self.rng.random() < 0.5:
                self.server.stop()
            else:
                (server := psutil.Process(self.server.running().pid)).kill()
                while not has_ended(server):
                    time.sleep(0.02)
            self.relay.port = self.server.start().bolt
        if fault != "pause":
            command.resume()

    def settle(self, call, acknowledged, begun, others):
        """The graph must be what the calls give in one order. A load that had begun comes first in it."""
        while (status := self.graph.status())["running"]:
            time.sleep(0.05)
        history = list(accumulate(others, after, initial=self.edges))
        if call.name == "export" and acknowledged:
            exported = edges_of(tg.Dataset.read(**export_files(call.arguments[0]))).items()
            states = [set(edges.items()) for edges in history]
            assert set.intersection(*states) <= set(exported) <= set.union(*states)
        places = [0] if begun else range(len(others) + 1)
        orders = [[*others[:place], call, *others[place:]] for place in places]
        if REPLACE in status["cut_short"]:
            assert edges_of(tg.Dataset.read(**export_files(status["backup"]))) == history[-1]
            orders = [[call]]
        if MARKS.get(call.name) in status["cut_short"]:
            assert not acknowledged
            assert self.attempt(call)
        elif not acknowledged and not begun:
            orders.append(others)
        possible = [[*accumulate(order, after, initial=self.edges)][-1] for order in orders]
        self.edges = edges_of(self.graph.dataset())
        assert self.edges in possible, (call, others, set(self.edges.items()) ^ set(possible[0].items()))
        self.check_the_rest()

    def check_the_rest(self):
        graph = self.graph
        assert not graph.abandon_loads()
        status, users = graph.status(), {user for (user,) in cypher(graph, "MATCH (u:User) RETURN u.id")}
        assert status["ratings"] + status["trusts"] == len(self.edges)
        assert (status["invalid"], status["backup"]) == (0, None)
        assert not cypher(graph, "MATCH (u)-[:IMPUTED|RECOMMENDED]->(i)<-[:RATED]-(u) RETURN u")
        assert len(cypher(graph, "MATCH (n) WHERE NOT (n:User OR n:Item) RETURN n")) == 2
        state = read_state(graph._database)
        (mark,) = (item for _, user, item in self.edges if user == "keeper")
        for model in status["models"]:
            assert mark in graph._repository.open(state, model).item_ids
            assert set(pd.concat(graph.recommend_all(1, model=model))["user"]) <= users


def test_no_acknowledged_write_is_lost_and_no_state_is_wrong(local_server, monkeypatch, tmp_path):
    hurry(monkeypatch.setattr)
    with (
        tg.connect(home=local_server.folder.parent) as graph,
        closing(Relay(local_server.running().bolt)) as relay,
    ):
        wipe(graph)
        run, outcomes = Run(graph, local_server, relay, tmp_path), Counter()
        first = run.draw("replace")
        assert run.attempt(first)
        run.edges, faults = after({}, first), cycle(FAULTS)
        for _ in range(POINTS):
            fault = next(faults)
            while not (outcome := run.point(fault)):
                pass
            outcomes[fault, *outcome] += 1
        graph.fit("baseline")  # which clears away what dead commands left on disk
        state = read_state(graph._database)
        assert {path.name for path in graph._repository.folder(state, "").glob("*")} == {
            fit.id for fit in state.all_fits()
        }
    print(*sorted(outcomes.items()), sep="\n")
    assert outcomes.total() == POINTS
