"""A fit writes back beside its model's training, and a refit keeps the CRBM and writes only what has moved."""

from threading import Event

import numpy as np
import pytest

import trustgraph as tg
from tests.faults import interrupted
from tests.graphs import contents, cypher
from trustgraph.errors import InputError, StoreError
from trustgraph.models import imputer
from trustgraph.models.blend.algorithm import Blend
from trustgraph.models.walk.crbm_prtw import default_annotations
from trustgraph.service.write_back import IMPUTER, TOLERANCE
from trustgraph.store.lock import Lock

IMPUTED = "MATCH (u)-[x:IMPUTED]->(i) RETURN u.id, i.id, x.rating"
WEIGHTS = "MATCH (u)-[x:TRUSTS]->(v) RETURN u.id, v.id, x.tw"


def fit(graph, **options):
    graph.fit(lists=False, **options)


def stored(graph, query):
    rows = cypher(graph, query)
    assert len({row[:2] for row in rows}) == len(rows)
    return {row[:2]: row[2] for row in rows}


def expected(data, rbm):
    found, users = default_annotations(data.interactions, 0, rbm), data.user_ids
    tables = (found.imputed, data.item_ids), (data.interactions.trust.with_values(found.weights), users)
    return [
        dict(
            zip(
                zip(users.names(edges.row_indices()), ends.names(edges.indices), strict=True), edges.values, strict=True
            )
        )
        for edges, ends in tables
    ]


@pytest.fixture
def trainings(monkeypatch):
    """Each CRBM that is trained. The demo counts as large enough for it to be kept."""
    made, trained = [], imputer.trained
    monkeypatch.setattr(imputer, "LEAST_RATINGS", 0)
    monkeypatch.setattr(imputer, "trained", lambda *given: made.append(trained(*given)) or made[-1])
    return made


@pytest.fixture
def written(monkeypatch):
    """How many edges or nodes each kind of statement has written."""
    counts, write = {}, Lock.write

    def counted(self, names, /, **parameters):
        records = write(self, names, **parameters)
        counts[names] = counts.get(names, 0) + (records[0].get("written") or 0)
        return records

    monkeypatch.setattr(Lock, "write", counted)
    return counts


def test_a_refit_of_the_same_data_writes_nothing_but_mends_what_others_changed(club, written):
    fit(club)
    whole = contents(club)
    assert [stored(club, IMPUTED), stored(club, WEIGHTS)] == expected(club.dataset(), None)
    written.clear()
    fit(club)
    assert {"replace_imputed", "set_weights", "set_clusters"} <= written.keys() and not any(written.values())
    cypher(club, "MATCH (u {id: 'ann'})-[x:IMPUTED]->(i) CREATE (u)-[:IMPUTED {rating: x.rating}]->(i)")
    cypher(club, "MATCH ({id: 'bo'})-[x:IMPUTED]->() SET x.rating = 'high'")
    cypher(club, "MATCH (u {id: 'cy'})-[:RATED]->(i) CREATE (u)-[:IMPUTED]->(i)")
    cypher(club, "MATCH (u {id: 'cy'})-[t:TRUSTS]->() SET t.tw = t.tw + 0.001, u.cluster = 'none'")
    cypher(club, "MATCH ({id: 'bo'})-[t:TRUSTS]->() REMOVE t.similarity")
    fit(club)
    assert contents(club) == whole


def test_a_refit_after_a_little_new_data_keeps_the_crbm_and_stays_within_the_tolerance(club, trainings, written):
    first = club.dataset()
    fit(club)
    club.rate("ann", "a new book", 5), club.rate("newcomer", "last-orbit", 1), club.trust("newcomer", "ann")
    written.clear()
    fit(club)
    assert len(trainings) == len([*club._home.rglob(IMPUTER)]) == 1
    data = club.dataset()
    imputed, weights = expected(data, imputer.reused(imputer.for_reuse(trainings[0], first, 0), data, 0, ()))
    assert stored(club, IMPUTED) == pytest.approx(imputed, abs=4 * TOLERANCE)
    assert stored(club, WEIGHTS) == pytest.approx(weights, abs=TOLERANCE)
    assert 0 < written["replace_imputed"] < len(imputed) / 10 and 0 < written["set_weights"] < len(weights) / 10


def test_the_crbm_is_trained_again_if_it_is_damaged_or_holds_someone_forgotten(club, trainings):
    club.rate("secret", "last-orbit", 5)
    fit(club)
    (path,) = club._home.rglob(IMPUTER)
    path.write_bytes(path.read_bytes()[:1000] + b"damage" + path.read_bytes()[1006:])
    fit(club)
    club.forget("secret"), club.rate("secret", "last-orbit", 5)
    fit(club)
    assert len(trainings) == 3 and len([*club._home.rglob(IMPUTER)]) == 1


def test_the_model_answers_before_the_write_back_ends(club, monkeypatch):
    write, answering = Lock.write, Event()

    def slow(self, names, /, **parameters):
        if names == "set_weights":
            assert answering.wait(120) and club.status()["running"] == "fit"
        records = write(self, names, **parameters)
        if names == "change_fits" and not answering.is_set():
            with tg.connect() as other:
                assert other.predict("ann", "last-orbit").basis == "blend"
            answering.set()
        return records

    monkeypatch.setattr(Lock, "write", slow)
    fit(club)
    assert club.status()["cut_short"] == [] and not np.isnan([*stored(club, WEIGHTS).values()]).any()


def test_a_fit_whose_write_back_fails_is_cut_short_until_it_is_run_again(club, monkeypatch):
    with interrupted(monkeypatch, "replace_imputed", error=StoreError):
        fit(club)
    assert (club.status()["model"], club.status()["cut_short"]) == ("blend", ["fit"])
    fit(club)
    assert club.status()["cut_short"] == []
    assert [stored(club, IMPUTED), stored(club, WEIGHTS)] == expected(club.dataset(), None)


def test_a_refused_fit_is_cut_short_only_if_it_had_written(club, monkeypatch):
    before = contents(club)
    with pytest.raises(InputError, match="anchor"):
        fit(club, anchors=["nobody"])
    assert (contents(club), club.status()["cut_short"]) == (before, [])

    def refuse(*_, **__):
        while not club.status()["imputed"]:
            pass
        raise InputError("Too late.")

    monkeypatch.setattr(Blend, "learn", refuse)
    with pytest.raises(InputError, match="late"):
        fit(club)
    assert (club.status()["model"], club.status()["cut_short"]) == (None, ["fit"])
