"""A Dataset that is built directly holds to the rules of one that was read."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from tests.files import dates, read
from trustgraph.data import dataset as module
from trustgraph.data.dataset import Dataset
from trustgraph.errors import InputError

RATINGS = pd.DataFrame({"user": ["mia", "raj"], "item": "up", "rating": [4.0, 2.0]}, index=[7, 7])
TRUST = pd.DataFrame({"truster": ["mia", "raj"], "trustee": "zoe", "value": [1.0, -1.0]})
ITEMS = pd.DataFrame({"item": ["up", "heat"], "title": ["Up", None], "category": ["a|b", None]})
FAR = np.array(["2020-01-01", "12000-01-01"], "datetime64[s]")

INVALID = {
    "position 1: the rating is empty or NaN": {"ratings": RATINGS.assign(rating=[1, np.nan])},
    "position 0: the rating 'inf' isn't": {"ratings": RATINGS.assign(rating=[np.inf, 1])},
    "the rating 'good' isn't": {"ratings": RATINGS.assign(rating=[1, "good"])},
    "the value is empty or NaN": {"trust": TRUST.assign(value=[1, np.nan])},
    "the value -1.5 is outside": {"trust": TRUST.assign(value=[1, -1.5])},
    "position 1: the user is missing": {"ratings": RATINGS.assign(user=["mia", None])},
    "the item is empty": {"ratings": RATINGS.assign(item=["up", " "])},
    "`trustee` is '7', which isn't text": {"trust": TRUST.assign(trustee=["zoe", 7])},
    "position 0: `item` is '1'": {"seen": RATINGS.assign(item=[1, 2])},
    "the user has 1,001 characters": {"seen": RATINGS.assign(user=["mia", "x" * 1001])},
    "position 0: a row of 'mia' is a repeat": {"ratings": RATINGS.assign(user="mia")},
    "a row of 'raj' is a repeat": {"seen": RATINGS.assign(user="raj")},
    "a row of 'up' is a repeat": {"items": ITEMS.assign(item="up")},
    "'raj' has self-trust": {"trust": TRUST.assign(trustee="raj")},
    "`at` is 'soon'": {"ratings": RATINGS.assign(at=[None, "soon"])},
    "`at` is '1767225600'": {"trust": TRUST.assign(at=1767225600)},
    "position 1: the date '12000": {"seen": RATINGS.assign(at=FAR)},
    "`title` is '1917": {"items": ITEMS.assign(title=[1917, None])},
    "with the columns user, item, rating": {"ratings": RATINGS[["user", "item"]]},
    "must be a DataFrame": {"trust": None},
}


@pytest.mark.parametrize("cause", INVALID)
def test_an_invalid_table_is_refused(cause):
    for build in (Dataset, lambda **tables: replace(Dataset(RATINGS, TRUST), **tables)):
        with pytest.raises(InputError, match=r"Dataset\.read") as raised:
            build(**INVALID[cause])
        assert cause in str(raised.value)


def test_columns_get_their_usual_types():
    loose = RATINGS.astype({"user": "category", "item": object, "rating": int}).assign(at=[date(2024, 3, 1), None])
    data = Dataset(loose, items=ITEMS[["item"]].assign(title=""))
    pd.testing.assert_frame_equal(data.ratings.drop(columns="at"), RATINGS)
    assert dates(data.ratings) == ["2024-03-01T00:00:00", None]
    assert data.items[["title", "category"]].isna().all(axis=None)


def test_replace_checks_only_the_new_table(monkeypatch):
    data, checked = Dataset(RATINGS, TRUST), []
    assert data.ratings is RATINGS
    monkeypatch.setattr(module, "validated", lambda frame, kind: checked.append(kind.name) or frame)
    replace(replace(data, notes=["x"]), items=ITEMS)
    assert checked == ["items"]


def test_trust_and_seen_keep_their_dates(tmp_path):
    data = read(
        tmp_path,
        trust="from,to,since\nmia,raj,2023-05-01\nraj,mia,\nmia,raj,2020-01-01\n",
        seen="user,item,date\nmia,up,\nmia,up,2021-01-01\nmia,up,2019-01-01\n",
    )
    assert list(data.trust) == ["truster", "trustee", "value", "at"]
    assert (dates(data.trust), dates(data.seen)) == (["2023-05-01T00:00:00", None], ["2021-01-01T00:00:00"])
