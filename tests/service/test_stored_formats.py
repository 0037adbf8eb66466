"""What earlier releases stored must open, whole. Add a folder for each new format; never change an old one."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import trustgraph as tg
from tests.faults import interrupted
from tests.files import dates, rows
from tests.graphs import cypher, export_files, tables

STORED = Path(__file__).parents[1] / "stored" / "format-1"
EXPECTED = json.loads((STORED / "answers.json").read_text())


def assert_same_ratings(model, recorded):
    """The recorded basis of an unknown id is "baseline", whichever model gave the rating."""
    known = recorded["user"].isin(model.user_ids.ids) & recorded["item"].isin(model.item_ids.ids)
    found = model.predict(recorded)
    pd.testing.assert_frame_equal(found.assign(basis=found["basis"].where(known, "baseline")), recorded, atol=1e-4)


def assert_same_lists(found, recorded, exactly):
    """Format 1's blend counted disliked items as evidence, so its scores move a little, and close items may swap."""
    if not exactly:
        assert len(found.merge(recorded, on=["user", "item"])) >= 0.75 * len(recorded)
        found, recorded = found.drop(columns="item"), recorded.drop(columns="item")
    pd.testing.assert_frame_equal(found, recorded, atol=1e-4, rtol=1e-5 if exactly else 0.3)


@pytest.mark.parametrize("folder", sorted(STORED.glob("graphs/*/*")), ids=lambda folder: folder.name.rpartition("-")[0])
def test_a_saved_model_gives_the_answers_it_gave(folder):
    model = tg.load_model(folder)
    ratings, lists = (pd.DataFrame(EXPECTED[model.name][kind]) for kind in ("ratings", "lists"))
    assert_same_ratings(model, ratings)
    assert_same_lists(model.recommend("ann", 2), lists, exactly=model.name != "blend")


def test_a_stored_graph_answers_and_exports_as_it_did(graph):
    restore(graph, STORED)
    for name, expected in EXPECTED.items():
        first = expected["ratings"][0]
        assert graph.predict(first["user"], first["item"], model=name).rating == pytest.approx(
            first["rating"], abs=1e-4
        )
    export = tg.Dataset.read(**{path.stem: path for path in (STORED / "export").iterdir()})
    for table in ("ratings", "trust", "seen", "items"):
        stored, exported = (getattr(data, table) for data in (graph.dataset(), export))
        pd.testing.assert_frame_equal(
            *(frame.sort_values(list(frame), ignore_index=True) for frame in (stored, exported))
        )


def test_fresh_data_reaches_the_lists_of_a_format_1_blend(graph):
    restore(graph, STORED)
    graph.put_item("debut", category="poetry", released=2026)
    graph.rate("critic", "debut", EXPECTED["blend"]["ratings"][0]["rating"])
    graph.trust("reader", "critic")
    lists = graph.recommend(["reader", "ann"], diversity=0.5, explain=True, category="poetry", model="blend")
    assert lists["item"].tolist() == ["debut", "debut"]


def restore(graph, stored, change=""):
    shutil.copytree(stored / "graphs", graph._home / "graphs")
    cypher(graph, (stored / "graph.cypher").read_text())
    if change:
        cypher(graph, f"MATCH (s:Trustgraph) SET {change}")


def test_the_first_write_migrates_a_graph_to_format_2_and_keeps_all_of_it(graph):
    def stored_format():
        return cypher(graph, "MATCH (s:Trustgraph {key: 'state'}) RETURN s.format")[0][0]

    restore(graph, STORED)
    before = tables(graph.dataset()), graph.status()
    assert stored_format() == 1
    assert not graph.unrate("nobody", "nothing")
    assert stored_format() == 2
    assert (tables(graph.dataset()), graph.status()) == before
    graph.fit("baseline")
    assert all(graph.predict("ann", "x", model=name).rating for name in EXPECTED)


def test_a_load_that_was_cut_short_in_format_1_is_finished_by_one_of_its_size(graph):
    restore(graph, STORED, "s.unfinished = ['load'], s.loading = [42, 17, 1, 3]")
    export = tg.Dataset.read(**export_files(STORED / "export"))
    graph.load(tg.Dataset(export.ratings[:5]))
    assert graph.status()["cut_short"] == ["load"]
    graph.load(export)
    assert graph.status()["cut_short"] == []


def test_a_replacement_that_was_cut_short_in_format_1_keeps_its_backup_until_it_is_finished(graph, monkeypatch):
    restore(graph, STORED, "s.unfinished = ['load --replace']")
    backup = next((graph._home / "graphs").iterdir()) / "before-replace"
    shutil.copytree(STORED / "export", backup)
    export = tg.Dataset.read(**export_files(backup))
    with interrupted(monkeypatch, "delete_nodes"):
        graph.load(export, replace=True)
    assert graph.status()["backup"] == str(backup)
    graph.load(export, replace=True)
    assert tables(graph.dataset()) == tables(export) and not backup.exists()


def test_a_format_2_graph_opens_and_its_cut_short_load_goes_on(graph):
    """The load had written its ratings. Since then cy was forgotten, and ann's rating of up was removed."""
    stored = STORED.parent / "format-2"
    restore(graph, stored)
    assert graph.status()["cut_short"] == ["load"]
    assert graph.predict("ann", "dune").basis == "baseline" and graph.status()["since_fit"]["forgotten"] == 1
    graph.load(tg.Dataset.read(**export_files(stored / "dated-export")))
    data = graph.dataset()
    assert sorted(rows(data.ratings)) == [("=bo", "dune", 7), ("ann", "dune", 9)]
    assert (rows(data.trust), dates(data.trust)) == ([("ann", "=bo", 1)], ["2023-01-02T00:00:00"])
    assert (data.items["category"][0], graph.status()["cut_short"]) == ("drama|epic", [])


@pytest.mark.parametrize("stored", sorted(STORED.parent.glob("format-*")), ids=lambda folder: folder.name)
def test_a_blend_with_trained_networks_gives_the_answers_it_gave(stored):
    model, expected = tg.load_model(stored / "blend"), json.loads((stored / "blend-answers.json").read_text())
    state = model.scorer.algorithm.state
    assert state["lists/outer"].any()
    assert state["network/weights/2"].any()
    ratings, lists = pd.DataFrame(expected["ratings"]), pd.DataFrame(expected["lists"])
    assert_same_ratings(model, ratings)
    assert_same_lists(model.recommend(["u0", "u7", "newcomer"], 4), lists, exactly=stored != STORED)
    for category, listed in expected["categories"].items():
        found = model.recommend(["u0", "u7"], 4, category=category)
        assert_same_lists(found, pd.DataFrame(listed), exactly=stored != STORED)


def test_a_format_2_export_has_dismissals_release_dates_and_hidden_items(tmp_path):
    files = export_files(STORED.parent / "format-2" / "export")
    data = tg.Dataset.read(**files)
    assert tables(data)[3:5] == [
        [["ann", "heat", pd.Timestamp("2024-03-01T10:20:30Z")], ["bo", "dune", None]],
        [
            ["dune", "Dune", None, pd.Timestamp("1965-08-01T00:00Z"), False],
            ["heat", None, "crime", None, True],
            ["up", "Up", None, None, None],
        ],
    ]
    data.write(tmp_path)
    assert all((tmp_path / path.name).read_text() == path.read_text() for path in files.values())


@pytest.mark.parametrize("stored", sorted(STORED.parent.glob("format-*")), ids=lambda folder: folder.name)
def test_a_dated_export_loads_whole(stored):
    data = tg.Dataset.read(**{path.stem: path for path in (stored / "dated-export").iterdir()})
    assert rows(data.ratings) == [("ann", "dune", 9), ("ann", "up", 2.5), ("=bo", "dune", 7)]
    assert dates(data.ratings) == ["2024-03-01T10:20:30.123456", None, "1965-08-01T00:00:00"]
    assert rows(data.trust) == [("ann", "=bo", 1), ("=bo", "cy", -0.5)]
    assert rows(data.seen[["user", "item"]]) == [("cy", "up")]
    assert rows(data.items.fillna("-")) == [("dune", 'Dune, "Part"\nTwo', "drama|epic"), ("up", "Up\\0", "-")]
    assert data.scales == ((1, 10), 10)
    if stored != STORED:  # format 1 dated only ratings
        assert (dates(data.trust), dates(data.seen)) == (["2023-01-02T00:00:00", None], ["2022-05-06T00:00:00"])
