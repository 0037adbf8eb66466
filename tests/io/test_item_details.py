"""Release dates and hidden flags, as people save them."""

from datetime import date

import pandas as pd
import pytest

import trustgraph as tg
from tests.files import read, refusal
from trustgraph.errors import InputError


def column(data, name):
    return [None if pd.isna(cell) else cell for cell in data.items[name]]


def test_flags_and_release_dates_may_be_spelled_in_many_ways_in_one_column(tmp_path):
    flags = {"TRUE": True, "no": False, "1": True, "0": False, "Yes": True, "": None, "N/A": None}
    days = {"1999": "1999-01-01", "1999-03-31T00:30+02:00": "1999-03-31", "31/3/1999": "1999-03-31", "": None}
    days |= {"March 1999": "1999-03-01", "1999.0": "1999-01-01", "1605-01-16": "1605-01-16"}
    rows = "".join(f"{k},{day},{flag}\n" for k, (day, flag) in enumerate(zip(days, flags, strict=True)))
    data = read(tmp_path, items=f"id,Released,Hidden\n{rows}")
    assert column(data, "hidden") == list(flags.values())
    assert column(data, "released") == [day and pd.Timestamp(day, tz="UTC") for day in days.values()]
    assert data.interactions.hidden.nonzero()[0].tolist() == [0, 2, 4] and data.interactions.released[0] == 10_592


@pytest.mark.parametrize(("role", "cell"), [("released", "soon"), ("released", "01/02/1999"), ("hidden", "maybe")])
def test_a_column_that_cannot_be_read_is_refused_with_the_option_that_skips_it(tmp_path, role, cell):
    text = f"item,{role},title\nup,{cell},Up\n"
    assert "--items-columns item,_,title" in refusal(tmp_path, items=text)
    assert list(read(tmp_path, items=text, items_columns="item,_,title").items) == ["item", "title", "category"]
    with pytest.raises(InputError, match="drop that column"):
        tg.Dataset(items=pd.DataFrame({"item": ["up"], role: [cell]}))


def test_a_heading_like_released_counts_only_if_its_cells_can_be_read(tmp_path):
    assert "released" in read(tmp_path, items="item,title,Release date\nup,Up,29-May-2009\n").items
    assert "Ignored 1 column" in read(tmp_path, items="item,title,Release date\nup,Up,TBA\n").notes[0]
    assert "released" in read(tmp_path, items="item,year\nup,2009\n", items_columns="item,released").items


def test_a_frame_gets_the_columns_only_where_there_is_a_value(tmp_path):
    assert list(read(tmp_path, items="item,title,released,hidden\nup,Up,,\n").items) == ["item", "title", "category"]
    assert read(tmp_path, items="m1,Hidden,Movie\nm2,Up,Movie\n", header=False).items["title"][0] == "Hidden"


def test_a_repeated_item_keeps_the_last_value_given(tmp_path):
    data = read(tmp_path, items="item,category,released,hidden\nup,a,2009,yes\nup,b,,no\n")
    assert data.items.iloc[0, 2:].tolist() == ["a|b", pd.Timestamp("2009", tz="UTC"), False]


@pytest.mark.parametrize(
    "released", [[date(2009, 1, 1), None], [2009, None], pd.to_datetime(["2009-01-01 18:00", None])]
)
def test_frames_may_hold_any_type_that_means_it(released):
    frame = pd.DataFrame({"item": ["up", "heat"], "released": released, "hidden": [1, None]}, index=[5, 5])
    for data in (tg.Dataset(items=frame), tg.Dataset.read(items=frame)):
        assert column(data, "released") == [pd.Timestamp("2009", tz="UTC"), None]
        assert column(data, "hidden") == [True, None]
