"""A saved model holds the tables of its first list: they change no answer, and never outlive their data."""

from dataclasses import replace

import pandas as pd
import pytest

import trustgraph as tg
from tests.communities import cinema
from trustgraph.data.demo import demo_community
from trustgraph.models.blend.ranking import ranker
from trustgraph.models.snapshot import later_model


@pytest.mark.parametrize("community", [demo_community, cinema])
def test_an_opened_model_lists_the_same_with_no_pass_over_everyones_data(community, tmp_path, monkeypatch):
    data = community()
    model, fewer = tg.fit(data), replace(data, ratings=data.ratings[::2])
    model.save(tmp_path)
    expected, opened = model.recommend(), tg.load_model(tmp_path)
    with monkeypatch.context() as patch:
        patch.delattr(ranker._Everyone, "__getattr__")
        pd.testing.assert_frame_equal(opened.recommend(), expected, check_exact=True)
    user, item = expected.loc[0, ["user", "item"]]
    assert opened.explain(user, item, score=1) == model.explain(user, item, score=1)
    pd.testing.assert_frame_equal(later_model(opened, fewer).recommend(), later_model(model, fewer).recommend())
