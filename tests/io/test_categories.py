"""Items with several categories: in files, in filters and in blend's signals."""

from dataclasses import replace
from io import BytesIO

import numpy as np
import pandas as pd
import pytest

import trustgraph as tg
from tests.communities import dataset
from tests.files import read, refusal, rows
from trustgraph.errors import InputError

LISTED = pd.DataFrame({"item": ["heat", "up", "ran"], "genres": [["Crime", "Film noir"], [], ["War"]]})
FORMS = {
    "bars": "item,genres\nheat,Crime|Film noir\nup,\nran,War\n",
    "padded and repeated": "item,genres\nheat,Crime | Film noir|Crime|\nup,|\nran,War\n",
    "one on each row": "item,genre\nheat,Crime\nran,War\nheat,Film noir\nheat,Crime\nup,\nran,\n",
    "frame": LISTED,
    "frame of tuples": LISTED.assign(genres=[("Crime", "Film noir", None), None, "War"]),
    "frame of arrow": pd.read_parquet(BytesIO(LISTED.to_parquet()), dtype_backend="pyarrow"),
    "nested lists": LISTED.assign(genres=[[["Crime"], ["Crime", "Film noir"]], [[]], [["War"]]]),
    "json": LISTED.to_json(orient="records"),
    "json lines": LISTED.to_json(orient="records", lines=True),
    "parquet": LISTED.to_parquet(),
    "arrays written to csv": pd.read_parquet(BytesIO(LISTED.to_parquet())).to_csv(index=False),
    "lists written to csv": LISTED.to_csv(index=False),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_categories(tmp_path, form):
    data = read(tmp_path, items=FORMS[form])
    assert rows(data.items.fillna("-")) == [("heat", "-", "Crime|Film noir"), ("up", "-", "-"), ("ran", "-", "War")]
    assert data.category_ids.ids == ["Crime", "Film noir", "War"]


def test_a_typed_header_says_that_spaces_part_the_categories(tmp_path):
    text = "item_id:token\tmovie_title:token_seq\tclass:token_seq\n1\tThe Heat\tCrime Drama\n"
    assert rows(read(tmp_path, items=text).items) == [("1", "The Heat", "Crime|Drama")]


def test_a_comma_within_one_name_stays(tmp_path):
    text = 'item,category\n1,"Mind, Body"\n2,Travel\n'
    assert read(tmp_path, items=text).category_ids.ids == ["Mind, Body", "Travel"]


def test_an_object_is_no_category(tmp_path):
    assert "line 1: the category" in refusal(tmp_path, items='{"item": "up", "genres": [{"id": 3, "name": "War"}]}')


def test_the_filter_takes_items_with_any_of_the_categories(tmp_path):
    items = pd.DataFrame({"item": list("abcde"), "category": ["x", "x|y", "z|y", "z", None]})
    data = replace(dataset([("mia", item, 4) for item in "abcde"]), items=items)
    tg.fit(data, "baseline").save(tmp_path)
    model = tg.load_model(tmp_path)
    for wanted, listed in [("y", "bc"), ("x", "ab"), (["x", "y"], "abc"), (["z", "western"], "cd")]:
        assert sorted(model.recommend("raj", category=wanted)["item"]) == list(listed)
    with pytest.raises(InputError, match="No item has the category 'western'"):
        model.recommend("raj", category="western")


def test_blend_hears_a_category_wherever_it_stands_in_the_cell():
    """The shared category is neither the first nor the last of either item."""
    liked = [(f"u{number}", item, rating) for number in range(6) for item, rating in [("loved", 5), ("hated", 1)]]
    cells = {"loved": "a|m|z", "hated": "b|n|y", "like loved": "c|m|x", "like hated": "d|n|w", "other": "e|o|v"}
    items = pd.DataFrame(cells.items(), columns=["item", "category"])
    model = tg.fit(replace(dataset([*liked, ("mia", "loved", 5)]), items=items))
    state = model.scorer.algorithm.state
    biases = state["item_traits"][model.item_ids.numbers(["like loved", "other", "like hated"]), 0]
    assert np.sign(biases).tolist() == [1, 0, -1]
    scores = model.recommend("mia").set_index("item")["score"]
    assert scores["like loved"] > scores["other"] == scores["like hated"]
