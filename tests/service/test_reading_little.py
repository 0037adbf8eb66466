"""`infer`, `cluster` and `status` read little of the graph, and answer as they would from all of it."""

import warnings

import pandas as pd
import pytest

import trustgraph as tg
from tests.graphs import cypher
from trustgraph.errors import InvalidDataWarning
from trustgraph.service import trust_network
from trustgraph.store import status
from trustgraph.store.database import Database

OTHER_CLIENTS = (
    "MATCH (u {id: 'bo'})-[t:TRUSTS]->() WITH t LIMIT 1 SET t.value = -1",
    "MATCH (u {id: 'cy'}) CREATE (u)-[:TRUSTS]->(:User {id: 'a newcomer'})-[:TRUSTS {value: 'much'}]->(u)",
    "MATCH (u {id: 'zoe3'}) DETACH DELETE u",
    "MATCH (i {id: 'last-orbit'}) CREATE (:User {id: 'idle'}), (:User {id: 'wrong'})-[:RATED {rating: 99}]->(i),"
    "(:User {id: 'viewer'})-[:SEEN]->(i), (:User {id: 'fussy'})-[:DISMISSED]->(i),"
    "(:User {id: 'lost'})-[:RATED {rating: 3}]->(:Item {id: ' '})",
)


@pytest.fixture
def reads(monkeypatch):
    """The name of each statement that is read, with the users that it asks for."""
    asked, read = [], Database.read
    monkeypatch.setattr(trust_network, "NEARBY", 1)
    monkeypatch.setattr(
        Database,
        "read",
        lambda self, names, /, **given: asked.append((names, given.get("users", []))) or read(self, names, **given),
    )
    return asked


def assert_as_from_the_whole_graph(graph):
    data = graph.dataset()
    trust = tg.Dataset(trust=data.trust)
    for sources, options in (("ann", {}), (["bo", "nobody"], {"targets": ["ann", "pia", "idle"]}), (None, {"n": 3})):
        options |= {"strength": 0.5, "samples": 100}
        pd.testing.assert_frame_equal(graph.infer_trust(sources, **options), tg.infer_trust(trust, sources, **options))
    pd.testing.assert_frame_equal(graph.cluster(), tg.cluster(data))


@pytest.mark.parametrize("fitted", [True, False])
def test_inference_and_clusters_follow_every_clients_changes(club, reads, fitted):
    if fitted:
        club.fit("baseline")
    assert_as_from_the_whole_graph(club)
    club.forget("pia"), club.trust("pia", "bo", 0.5), club.trust("ann", "pia"), club.rate("loner", "last-orbit", 3)
    for query in OTHER_CLIENTS:
        cypher(club, query)
    with warnings.catch_warnings(action="ignore", category=InvalidDataWarning):
        assert_as_from_the_whole_graph(club)
    with pytest.warns(InvalidDataWarning, match="much"):
        club.infer_trust()


def test_they_fetch_only_the_trust_that_has_changed_and_scan_only_after_a_write(club, reads):
    def fetched(call):
        reads.clear()
        call()
        assert not any("their_rows" in names or names == "rating_checksums" for names, _ in reads)
        return {user for _, users in reads for user in users}, ("trust_checksums", []) in reads

    club.fit("baseline")
    assert fetched(club.cluster) == (set(), True)
    assert fetched(lambda: club.infer_trust("ann")) == ({"ann"}, True)
    assert fetched(lambda: club.infer_trust("ann")) == ({"ann"}, False)
    club.trust("bo", "zoe3")
    assert fetched(lambda: club.infer_trust("ann")) == ({"ann", "bo"}, True)


def test_status_surveys_the_graph_again_only_after_a_write_and_notes_no_id(club, reads, monkeypatch):
    monkeypatch.setattr(status, "WORTH_NOTING", 0)
    club.fit("baseline")
    first = club.status()
    reads.clear()
    assert club.status() == first and ("survey", []) not in reads
    cypher(club, "MATCH ({id: 'ann'})-[x:RATED]->() WITH x LIMIT 1 SET x.rating = x.rating % 5 + 1")
    assert club.status()["since_fit"]["values_changed"] and not first["since_fit"]["values_changed"]
    cypher(club, "MATCH (u {id: 'ann'}) CREATE (u)-[:TRUSTS]->(u)")
    assert club.status()["invalid"] == club.status()["invalid"] == 1
    assert "ann" not in (club._home / status.SURVEYED).read_text()
