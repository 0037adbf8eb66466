"""Datasets into a real Neo4j, and out again."""

import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import trustgraph as tg
from tests.communities import dataset
from tests.graphs import contents, cypher, export_files, tables, wipe
from trustgraph.data.demo import demo_community
from trustgraph.errors import InputError, ModelError
from trustgraph.io.public import read_public
from trustgraph.store import batches

IDS = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=6).filter(str.strip) | (
    st.sampled_from(["007", "7", "NA", "=1+1", "'=1", "a}) RETURN 1 //", "back\\slash", "O'Neil", " x "])
)
TIMES = st.none() | st.datetimes(pd.Timestamp("1950-01-01"), pd.Timestamp("2100-01-01"))


def read(ratings=None, trust=None, **options):
    ratings = ratings and pd.DataFrame(ratings, columns=["user", "item", "rating", "date"][: len(ratings[0])])
    return tg.Dataset.read(ratings, trust and pd.DataFrame(trust, columns=["truster", "trustee", "value"]), **options)


@settings(max_examples=15, phases=[Phase.generate], suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    ratings=st.dictionaries(st.tuples(IDS, IDS), st.tuples(st.floats(-10, 10), TIMES), min_size=1, max_size=8),
    trust=st.dictionaries(st.tuples(IDS, IDS).filter(lambda pair: pair[0] != pair[1]), st.floats(-1, 1), max_size=5),
    seen=st.sets(st.tuples(IDS, IDS), max_size=3),
    items=st.dictionaries(IDS, st.tuples(st.none() | IDS, st.sampled_from([None, "a", "a|b", "=1|'b"])), max_size=3),
)
def test_load_then_export_gives_the_same_dataset(graph, tmp_path, ratings, trust, seen, items):
    clean = dataset(
        [(*pair, rating) for pair, (rating, _) in ratings.items()],
        [(*pair, value) for pair, value in trust.items()] + [(next(iter(ratings))[0], "someone", 1)],
        seen - ratings.keys(),
    )
    times = pd.to_datetime([time for _, time in ratings.values()], utc=True).as_unit("us")
    details = pd.DataFrame(
        [(item, *rest) for item, rest in items.items() if any(rest)], columns=clean.items.columns, dtype="str"
    )
    data = tg.Dataset(
        clean.ratings.assign(at=times) if times.notna().any() else clean.ratings, clean.trust, clean.seen, details
    )
    wipe(graph)
    graph.load(data)
    graph.export(tmp_path / "export")
    again = tg.Dataset.read(**export_files(tmp_path / "export"))
    assert tables(graph.dataset()) == tables(again) == tables(data)


def test_loading_twice_changes_nothing(graph, monkeypatch):
    monkeypatch.setattr(batches, "BATCH", 300)
    data = demo_community()
    first, before = graph.load(data), contents(graph)
    second = graph.load(data)
    assert first.new == first.read == second.read
    assert not any([*second.new.values(), *second.changed.values()])
    assert contents(graph) == before
    assert tables(graph.dataset()) == tables(data)


def test_a_later_load_merges_and_the_latest_date_wins(graph):
    graph.load(
        read([("ann", "dune", 4, "2024-01-01"), ("ann", "emma", 2, "2024-01-01"), ("ann", "ivy", 2, "2024-01-01")])
    )
    report = graph.load(
        read([("ann", "dune", 1, "2020-01-01"), ("ann", "emma", 5, "2025-01-01"), ("bo", "ivy", 3, "2020-01-01")])
    )
    graph.load(read([("ann", "ivy", 1)]))
    assert (report.new["ratings"], report.changed["ratings"]) == (1, 1)
    assert cypher(graph, "MATCH ({id: 'ann'})-[r:RATED]->(i) RETURN r.rating ORDER BY i.id") == [(4,), (5,), (1,)]


def test_items_that_match_none_of_the_graphs_are_noted(graph):
    graph.load(dataset([("ann", "007", 4)]))
    for item, noted in (("007", False), ("7", True)):
        report = graph.load(tg.Dataset.read(items=pd.DataFrame({"item": [item], "title": ["Bond"]})))
        assert ("None of these items" in str(report)) == noted


def test_later_loads_keep_the_scales_and_replace_resets_them(graph):
    graph.load(read([("ann", "dune", 4)], [("ann", "bo", 10), ("bo", "ann", 5)]))
    graph.load(read(trust=[("cy", "ann", 2)]))
    assert cypher(graph, "MATCH ({id: 'cy'})-[t]->() RETURN t.value") == [(0.2,)]
    before = contents(graph)
    with pytest.raises(InputError, match="outside the graph's scale"):
        graph.load(read([("dee", "dune", 3), ("dee", "emma", 9)]))
    assert contents(graph) == before
    graph.load(read([("cy", "emma", 9)], [("cy", "ann", 2)]), replace=True)
    assert tables(graph.dataset())[:2] == [[["cy", "emma", 9]], [["cy", "ann", 1]]]


def test_ratings_given_one_at_a_time_count_towards_the_scale(graph):
    graph.rate("ann", "dune", 8)
    with pytest.raises(InputError, match="--seen"):
        graph.load(tg.Dataset.read(pd.DataFrame({"user": ["bo"], "item": ["dune"]})))
    assert "The rating scale is 1 to 8." in graph.load(read([("bo", "dune", 3)])).notes


def test_replace_removes_the_old_models_and_their_files(club, tmp_path):
    club.fit("baseline")
    club.load(dataset([("x", "y", 1)]), replace=True)
    assert (club.status()["users"], club.status()["items"]) == (1, 1)
    assert not [path for path in (tmp_path / "home" / "graphs").rglob("*") if path.is_file()]
    with pytest.raises(ModelError, match="No model has been fitted"):
        club.predict("x", "y")


def test_a_rating_supersedes_what_was_seen_imputed_or_recommended(club):
    club.fit("crbm-prtw")
    club.write_recommendations(3, model="crbm-prtw")
    club.load(dataset(seen=[("bo", "new")]))
    pairs = cypher(club, "MATCH (u {id: 'bo'})-[:SEEN|IMPUTED|RECOMMENDED]->(i) RETURN DISTINCT u.id, i.id")
    club.rate(*pairs[0], 3)
    club.load(dataset([(*pair, 3) for pair in pairs[1:]], seen=pairs[:1]))
    assert cypher(club, "MATCH ({id: 'bo'})-[r]->(:Item) RETURN DISTINCT type(r)") == [("RATED",)]


def test_filmtrust_from_its_files_to_a_prediction(graph, public_data):
    graph.load(read_public("filmtrust", public_data))
    graph.fit("crbm-prtw")
    status = graph.status()
    assert [status[kind] for kind in ("users", "items", "ratings", "trusts")] == [1_642, 2_071, 35_494, 1_853]
    assert 0 < status["imputed"] <= 10 * 1_642
    assert cypher(graph, "MATCH ()-[t:TRUSTS]->() RETURN count(t.tw), count(t.similarity)") == [(1_853, 1_853)]
    assert graph.predict(29, 13).basis == "crbm-prtw"
