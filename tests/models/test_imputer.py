"""When a CRBM serves a later fit, and what it then makes of items."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from trustgraph.data.demo import demo_community
from trustgraph.data.vocabulary import stable_keys
from trustgraph.models import imputer

DATA = demo_community()


@pytest.fixture(scope="module")
def kept():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(imputer, "LEAST_RATINGS", 0)
        return imputer.for_reuse(imputer.trained(DATA, 0), DATA, 0)


def with_ratings(rows):
    added = pd.DataFrame(rows, columns=["user", "item", "rating"])
    return replace(DATA, ratings=pd.concat([DATA.ratings[[*added]], added], ignore_index=True))


def test_items_keep_their_weights_and_a_new_one_gets_the_prior(kept):
    later = with_ratings([("ann", "a new book", 4.0)])
    rbm = imputer.reused(kept, later, 0, ())
    for key, weights in (("a", rbm.a), ("d", rbm.d), ("visible_bias", rbm.visible_bias)):
        np.testing.assert_array_equal(weights[later.item_ids.numbers(DATA.item_ids.ids)], kept[key][:-1])
        np.testing.assert_array_equal(weights[[later.item_ids.number("a new book"), -1]], kept[key][[-1, -1]])


def test_it_is_not_reused_with_another_seed_or_scale_or_after_much_change(kept):
    most = int(imputer.MOST_DRIFT * len(kept["cells"]))
    assert imputer.reused(kept, with_ratings([("ann", f"new {k}", 4.0) for k in range(most)]), 0, ())
    assert not imputer.reused(kept, with_ratings([("ann", f"new {k}", 4.0) for k in range(most + 1)]), 0, ())
    assert not imputer.reused(
        kept, replace(DATA, ratings=DATA.ratings.assign(rating=6 - DATA.ratings["rating"])), 0, ()
    )
    assert not imputer.reused(kept, with_ratings([("ann", "new", 9.0)]), 0, ())
    assert not imputer.reused(kept, DATA, 1, ())


def test_it_never_holds_someone_whom_the_data_lacks_or_who_was_forgotten(kept, monkeypatch):
    assert imputer.reused(kept, DATA, 0, tuple(stable_keys(["a stranger"]).view(np.int64)))
    assert not imputer.reused(kept, DATA, 0, tuple(stable_keys(["ann"]).view(np.int64)))
    monkeypatch.setattr(imputer, "LEAST_RATINGS", 0)
    with_leaver = with_ratings([("leaver", "last-orbit", 4.0)])
    assert not imputer.reused(imputer.for_reuse(imputer.trained(with_leaver, 0), with_leaver, 0), DATA, 0, ())
