import pytest

import trustgraph as tg
from tests.graphs import wipe
from tests.web.serving import await_ready, serving
from trustgraph.data.demo import demo_community


@pytest.fixture(scope="module")
def site(neo4j_login, tmp_path_factory):
    """A client of a service over the fitted demo community, which a module's tests share. `graph` is the same graph."""
    (uri, auth), home = neo4j_login, tmp_path_factory.mktemp("site")
    variables = {"NEO4J_URI": uri, "NEO4J_USERNAME": auth[0], "NEO4J_PASSWORD": auth[1], "TRUSTGRAPH_HOME": str(home)}
    with tg.connect(uri, auth, home=home) as graph:
        wipe(graph)
        graph.load(demo_community())
        graph.fit()
        with serving(home, **variables) as client:
            client.graph, client.variables = graph, variables
            await_ready(client)
            yield client
