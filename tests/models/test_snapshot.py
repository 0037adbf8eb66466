"""Later data under a fitted model, as arrays."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import trustgraph as tg
from tests.communities import dataset, named_cells
from trustgraph.data.demo import demo_community
from trustgraph.data.vocabulary import Vocabulary
from trustgraph.models.snapshot import Snapshot, later_model

DAY = pd.Timestamp("1970-04-11", tz="UTC")  # day 100


@pytest.fixture(scope="module")
def fitted():
    return tg.fit(demo_community())


def test_appended_ids_follow_the_sorted_ones_and_a_masked_id_can_return():
    ids = Vocabulary(["b", "d", "f"], frozenset({1})).with_appended(["z", "f", "d", "a"])
    assert ids.ids == ["b", "d", "f", "a", "d", "z"]
    names = ["a", "b", "c", "d", "f", "z"]
    assert ids.numbers(names).tolist() == list(map(ids.number, names)) == [3, 0, 6, 4, 2, 5]
    assert ids.with_appended("zad") is ids
    assert ids.with_appended("c").ids == ["b", "d", "f", "c"]


def test_the_same_data_changes_nothing(fitted):
    assert later_model(fitted, demo_community()) is fitted


def test_a_snapshot_does_not_depend_on_the_steps_to_it(fitted):
    start, ratings = Snapshot.of(fitted), [("ann", "new b", 5), ("new 1", "new a", 2)]
    direct = start.updated(dataset(ratings, [("new 1", "new 0", 1)]), ["ann", "new 1"], ["last-orbit"])
    steps = start.updated(dataset([ratings[0], ("passing", "new 0", 1)]), ["ann", "passing"], ["golden-crown"])
    rest = demo_community().ratings.query("item == 'golden-crown' and user != 'ann'")["user"].tolist()
    restored = demo_community().ratings.query("user in @rest").itertuples(index=False)
    changes = replace(dataset([ratings[1], *restored], [("new 1", "new 0", 1)]), items=items_of("golden-crown"))
    changes = replace(changes, trust=pd.concat([changes.trust, demo_community().trust.query("truster in @rest")]))
    steps = steps.updated(changes, ["new 1", "passing", *rest], ["last-orbit", "new 0"])
    assert (steps.user_ids.ids, steps.item_ids.ids) == (direct.user_ids.ids, direct.item_ids.ids)
    assert direct.user_ids.ids[-2:] == ["new 0", "new 1"] and direct.item_ids.ids[-2:] == ["new a", "new b"]
    assert named_cells(steps) == named_cells(direct)
    pd.testing.assert_frame_equal(steps.model.recommend(), direct.model.recommend())
    assert "last-orbit" not in set(direct.model.recommend()["item"])


def items_of(*items):
    return demo_community().items[lambda frame: frame["item"].isin(items)]


def test_only_what_is_new_and_undated_takes_the_latest_date():
    old = dataset([("ann", "a", 5), ("bo", "a", 3), ("bo", "b", 1)], seen=[("ann", "b"), ("bo", "c")])
    rows = [("ann", "a", 4), ("ann", "b", 2), ("bo", "a", 3), ("cy", "a", 1), ("cy", "b", 1)]
    new = dataset(rows, seen=[("bo", "b"), ("bo", "c"), ("cy", "d")])
    dated = replace(new, ratings=new.ratings.assign(at=[None, None, None, DAY, DAY - pd.Timedelta(days=9)]))
    model = tg.fit(old)
    later = later_model(model, dated)
    dates = named_cells(Snapshot.of(later))["dates"]
    assert dates == {("ann", "b"): 100, ("cy", "a"): 100, ("cy", "b"): 91, ("cy", "d"): 100}
    now = later_model(model, new).scorer.interactions.dates.values
    assert len(now) == 4 and np.ptp(now) == 0 and now[0] > 20_000


def test_other_models_follow_only_the_details_of_their_own_items():
    data = demo_community()
    model = tg.fit(data, "user-cf")
    first, second, third = model.recommend("ann", 3)["item"]
    items = data.items.assign(hidden=data.items["item"] == first)
    items.loc[items["item"] == third, "category"] = "poetry"
    ratings = pd.concat([data.ratings, dataset([("bo", "new", 5)]).ratings]).query("item != @second")
    later = later_model(model, replace(data, ratings=ratings, items=items.query("item != @second")))
    expected = model.recommend("ann", 200, deny=[first, second])
    pd.testing.assert_frame_equal(later.recommend("ann", 200), expected)
    assert later.recommend("ann", category="poetry")["item"].tolist() == [third]
