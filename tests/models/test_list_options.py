"""Filters and pages."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import trustgraph as tg
from tests.communities import dataset
from trustgraph.errors import InputError

CATEGORIES = {"a": "G1", "b": "G1|G2", "c": "G2", "d": "G1|G2|G3", "e": None}


@cache
def shelf():
    data = dataset([("bo", item, 4) for item in CATEGORIES])
    items = pd.DataFrame({"item": list(CATEGORIES), "category": list(CATEGORIES.values())})
    return tg.fit(tg.Dataset.read(data.ratings, items=items), "baseline")


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"category": ["G1", "Western"]}, "abd"),
        ({"require_category": ["G1", "G2"]}, "bd"),
        ({"require_category": "G3"}, "d"),
        ({"require_category": []}, "abcde"),
        ({"exclude_category": ["G3", "Western"]}, "abce"),
        ({"exclude_category": "G1", "allow": ["a", "c", "e"]}, "ce"),
        ({"category": ["G1", "G3"], "require_category": "G2", "exclude_category": "G3"}, "b"),
    ],
)
def test_category_filters(filters, expected):
    assert "".join(sorted(shelf().recommend("ann", **filters)["item"])) == expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"category": "Western"}, "No item has the category 'Western'"),
        ({"require_category": ["G1", "Western"]}, "No item has the category 'Western'"),
        ({"offset": -1}, "offset must be"),
        ({"offset": 1.5}, "offset must be"),
        ({"diversity": 1.1}, "diversity must be"),
        ({"diversity": np.nan}, "diversity must be"),
        ({"diversity": "0.5"}, "diversity must be"),
    ],
)
def test_a_bad_option_is_named(options, cause):
    with pytest.raises(InputError, match=cause):
        shelf().recommend("ann", **options)


def test_ranks_continue_from_the_offset_until_the_items_run_out():
    assert shelf().recommend("ann", 3, offset=3)["rank"].tolist() == [4, 5]
    assert list(shelf().recommend("ann", offset=5, diversity=0.5, explain=True)) == [
        "user",
        "item",
        "rank",
        "score",
        "reason",
        "reason_kind",
        "reason_data",
    ]
    assert shelf().recommend([], diversity=0.5, explain=True).empty
