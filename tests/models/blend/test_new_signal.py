"""One more file among the signals is all that a new one needs."""

from pathlib import Path

import pytest

import trustgraph as tg
from tests.communities import dataset
from trustgraph.errors import ModelError
from trustgraph.models.blend import signals

# Each reader has two volumes in a row, and no two readers have the same pair.
VOLUMES = [f"volume{number:03}" for number in range(600)]
RATINGS = [(f"reader{first}", VOLUMES[first + step], 5) for first in range(0, 600, 2) for step in (0, 1)]


@pytest.fixture
def with_toy_signal(monkeypatch):
    monkeypatch.setattr(signals, "__path__", [*signals.__path__, str(Path(__file__).with_name("toy_signal"))])


def test_a_new_signal_reaches_fitting_fresh_answers_and_explanations(graph, request):
    graph.load(dataset(RATINGS))
    assert not tg.fit(graph.dataset()).scorer.algorithm.state["lists/outer"].any()  # nothing else finds a hidden volume
    request.getfixturevalue("with_toy_signal")
    state = graph.fit().scorer.algorithm.state
    assert "next_item" in state["lists/signals"]
    assert state["lists/outer"].any()

    graph.rate("newcomer", "volume301", 5)
    first = graph.recommend("newcomer", n=1).iloc[0]
    assert first["item"] == "volume302"
    reason = graph.explain("newcomer", "volume302", score=first["score"]).reasons[0]
    assert (reason.kind, reason.text) == ("sequel", "it follows an item known to newcomer")


def test_a_stored_model_keeps_the_signals_it_was_fitted_with(tmp_path, request, monkeypatch):
    data = dataset(RATINGS[:40])
    before = tg.fit(data)
    before.save(tmp_path / "before")
    request.getfixturevalue("with_toy_signal")
    assert tg.load_model(tmp_path / "before").recommend().equals(before.recommend())

    tg.fit(data).save(tmp_path / "after")
    monkeypatch.undo()
    with pytest.raises(ModelError, match="next_item"):
        tg.load_model(tmp_path / "after").recommend()
