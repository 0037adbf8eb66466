"""What trustgraph writes in an attached graph, under names that need quoting, and how it takes all of that back."""

from tests.graphs import cypher, run
from tests.schemas import COLLIDING, REVIEWS, build, community, digest, mapping_file

DERIVED = "[write]\nderived = true\n"


def test_derived_data_is_written_and_detach_leaves_the_graph_as_it_was(graph, tmp_path):
    build(graph, REVIEWS, community())
    before = digest(graph)
    graph.attach(mapping_file(tmp_path, REVIEWS.mapping + DERIVED))
    graph.fit()
    assert graph.write_recommendations(2) == 2 * graph.status()["users"]
    assert graph.status()["imputed"] and digest(graph) != before
    for query in graph.browser_files().glob("*.cypher"):
        assert {row[-1] for row in cypher(graph, query.read_text())} == {None}, query.name  # rows, and no note
    assert "relationship.IMPUTED {" in (graph.browser_files() / "trustgraph.grass").read_text()

    graph.vouch("2")
    graph.forget("1")
    left = "MATCH (u {`member-no`: '1'})-[x]-() RETURN DISTINCT u.cluster, x.tw, type(x) IN ['IMPUTED', 'RECOMMENDED']"
    assert cypher(graph, left) == [(None, None, False)]
    assert not graph.attach(tmp_path / "mapping.toml")["since_fit"]["ratings"]  # its own names are no obstacle

    said = run("detach").stderr
    assert "1 verdict" in said and "1 forgotten user" in said
    assert digest(graph) == before
    assert not cypher(graph, "MATCH (n:Trustgraph) RETURN n") + cypher(graph, "SHOW CONSTRAINTS")
    assert not [*(tmp_path / "home" / "graphs").iterdir()]
    assert "isn't attached" in run("detach", fails=True).stderr


def test_derived_data_never_takes_a_name_that_is_in_use(graph, tmp_path):
    build(graph, COLLIDING, community())
    said = run("attach", mapping_file(tmp_path, COLLIDING.mapping + DERIVED), fails=True).stderr
    assert "would overwrite RECOMMENDED, cluster, tw" in said
    assert not cypher(graph, "MATCH (n:Trustgraph) RETURN n")
    assert "attach --suggest" in run("status", fails=True).stderr
