from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pytest

from trustgraph._util.limits import ID_CHARACTERS
from trustgraph.data.ids import as_id, as_ids
from trustgraph.errors import InputError


@pytest.mark.parametrize("seven", [7, 7.0, "7", np.uint8(7), np.float32(7), np.str_("7"), Decimal("7.0")])
def test_every_seven_is_one_id(seven):
    assert as_id(seven, "user") == "7"
    assert type(as_id(seven, "user")) is str


@pytest.mark.parametrize("dtype", ["int64", "uint8", "Int64", "float64", "Float32", "object", "category", "str"])
def test_a_column_of_any_type_gives_the_same_ids(dtype):
    ids = as_ids(pd.Series([7, 12, 7], index=[5, 3, 1]).astype(dtype), "user")
    pd.testing.assert_series_equal(ids, pd.Series(["7", "12", "7"], dtype="str"))


def test_text_and_long_whole_numbers_stay_as_they_are():
    given = ["007", "7.0", " ann", "NA", 2**53 + 1, 2**70, UUID(int=5), "x" * ID_CHARACTERS]
    assert as_ids(given, "user").tolist() == as_ids(pd.Series(given), "user").tolist() == list(map(str, given))


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (None, "is missing"),
        (float("nan"), "is missing"),
        (pd.NA, "is missing"),
        ("", "is empty"),
        ("  ", "is empty"),
        ("a\0b", "isn't text"),
        ("x" * (ID_CHARACTERS + 1), "the limit for an id"),
        (2.0**53, "lost digits"),
        (np.float32(2**24), "lost digits"),
        (7.5, "lost digits"),
        (float("inf"), "lost digits"),
        (True, "is the bool"),
        (["ann"], "is the list"),
    ],
)
def test_what_is_no_id_is_refused_alone_and_in_a_column(value, cause):
    with pytest.raises(InputError, match=f"The item .*{cause}"):
        as_id(value, "item")
    with pytest.raises(InputError, match=f"The item at position 0 .*{cause}"):
        as_ids(pd.Series([value]), "item")


def test_half_a_character_is_no_id():
    with pytest.raises(InputError, match="isn't text"):
        as_id("caf\udce9", "user")
