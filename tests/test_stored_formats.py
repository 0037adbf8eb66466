"""What earlier releases stored must open, whole. Add a folder for each new format; never change an old one."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import trustgraph as tg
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
