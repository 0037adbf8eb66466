"""What earlier releases stored must open, whole. Add a folder for each new format; never change an old one."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import trustgraph as tg
from tests.files import dates, rows
from tests.graphs import cypher

STORED = Path(__file__).parent / "stored" / "format-1"
EXPECTED = json.loads((STORED / "answers.json").read_text())


@pytest.mark.parametrize("folder", sorted(STORED.glob("graphs/*/*")), ids=lambda folder: folder.name.rpartition("-")[0])
def test_a_saved_model_gives_the_answers_it_gave(folder):
    model = tg.load_model(folder)
    ratings, lists = (pd.DataFrame(EXPECTED[model.name][kind]) for kind in ("ratings", "lists"))
    pd.testing.assert_frame_equal(model.predict(ratings), ratings, atol=1e-4)
    pd.testing.assert_frame_equal(model.recommend("ann", 2), lists, atol=1e-4)


def test_a_stored_graph_answers_and_exports_as_it_did(graph, tmp_path):
    shutil.copytree(STORED / "graphs", tmp_path / "home" / "graphs")
    cypher(graph, (STORED / "graph.cypher").read_text())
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


@pytest.mark.parametrize("stored", sorted(STORED.parent.glob("format-*")), ids=lambda folder: folder.name)
def test_a_blend_with_trained_networks_gives_the_answers_it_gave(stored):
    model, expected = tg.load_model(stored / "blend"), json.loads((stored / "blend-answers.json").read_text())
    state = model.scorer.algorithm.state
    assert state["lists/outer"].any()
    assert state["network/weights/2"].any()
    ratings, lists = pd.DataFrame(expected["ratings"]), pd.DataFrame(expected["lists"])
    pd.testing.assert_frame_equal(model.predict(ratings), ratings, atol=1e-4)
    pd.testing.assert_frame_equal(model.recommend(["u0", "u7", "newcomer"], 4), lists, atol=1e-4)
    for category, listed in expected["categories"].items():
        found = model.recommend(["u0", "u7"], 4, category=category)
        pd.testing.assert_frame_equal(found, pd.DataFrame(listed), atol=1e-4)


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
