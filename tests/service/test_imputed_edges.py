"""Live walks read the graph's IMPUTED edges, for as long as those are their own fit's."""

import pytest

from tests.faults import interrupted
from tests.graphs import cypher
from tests.models.walk.test_options import CHAIN

EDIT = "MATCH ({id: 'bo'})-[x:IMPUTED]->({id: 'x'}) SET x.rating = $rating"


def answer(graph, model=None):
    rating = graph.predict("ann", "x", model=model).rating
    assert graph.predict_pairs([("ann", "x")], model=model).rating[0] == pytest.approx(rating)
    return rating


def test_walks_return_the_imputed_edges_as_they_are_now(graph):
    graph.load(CHAIN)
    fitted = graph.fit("crbm-prtw").predict([("ann", "x")]).rating[0]
    assert answer(graph) == pytest.approx(fitted)
    cypher(graph, EDIT, rating=1.5)
    assert answer(graph) == pytest.approx(1.5)
    explanation = graph.explain("ann", "x")
    assert "ann trusts bo, who didn't rate it, but is imputed 1.5" in str(explanation)
    ((path,),) = cypher(graph, explanation.cypher)
    assert [edge.type for edge in path.relationships] == ["TRUSTS", "IMPUTED"]
    for invalid in ("high", 99, float("nan"), None):
        cypher(graph, EDIT, rating=invalid)
        assert "who trusts cy, who gave it 5" in str(graph.explain("ann", "x"))
    graph.rate("bo", "x", 3)
    assert answer(graph) == pytest.approx(3)


def test_a_fit_whose_edges_are_not_in_the_graph_reads_its_own_copy(graph, monkeypatch):
    graph.load(CHAIN)
    fitted = graph.fit("crbm-prtw").predict([("ann", "x")]).rating[0]
    graph.fit("baseline")  # writes no edges
    graph.fit("crbm-prtw", promote=False)
    cypher(graph, EDIT, rating=1.5)
    candidate = graph.models().query("status == 'candidate'")["id"].item()
    assert (answer(graph, "crbm-prtw"), answer(graph, candidate)) == pytest.approx((1.5, fitted))
    with interrupted(monkeypatch, "set_weights"):
        graph.fit("crbm")
    cypher(graph, EDIT, rating=1.5)
    assert answer(graph, "crbm-prtw") == pytest.approx(fitted)


def test_the_improved_option_answers_live_as_in_a_batch(club):
    pairs = [("ann", "golden-crown"), ("zoe3", "last-orbit"), ("nobody", "last-orbit")]
    batch = club.fit("crbm-prtw", improved=True).predict(pairs).rating.tolist()
    assert [club.predict(*pair).rating for pair in pairs] == pytest.approx(batch)
    club.trust("newcomer", "ann")
    club.rate("ann", "golden-crown", 1)
    assert club.predict("newcomer", "golden-crown").rating < club.predict("nobody", "golden-crown").rating - 0.2
