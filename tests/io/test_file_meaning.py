import numpy as np
import pandas as pd
import pytest

from tests.files import read, refusal, rows
from trustgraph.errors import InputError
from trustgraph.io.sanity_checks import check_ids_match

AMBIGUOUS = {
    "many columns": (
        "8,30,2,900,5,2019-04-02\n9,30,2,901,3,2019-04-03\n",
        {"ratings_columns": "user,item,_,_,rating,at"},
        ("8", "30", 5),
    ),
    "a fourth column": ("8,30,2,5\n", {"ratings_columns": ["user", "item", "_", "rating"]}, ("8", "30", 5)),
    "unknown names": (
        "was,wer,note\nup,mia,4\n",
        {"ratings_columns": "item,user,rating", "header": True},
        ("mia", "up", 4),
    ),
    "numbers for names": (
        "0,1,2\nmia,up,4\n",
        {"ratings_columns": "user,item,rating"},
        ("mia", "up", 4),
    ),
    "an unknown third name": ("user,item,price\nmia,up,9\n", {"ratings_columns": "user,item,_"}, ("mia", "up", 1)),
    "two ratings": ("user,item,stars,score\nmia,up,4,9\n", {"ratings_columns": "user,item,_,rating"}, ("mia", "up", 9)),
    "an id like a heading": ("mia,book\nraj,up\n", {"header": False}, ("mia", "book", 1)),
    "a late header": ("mia,up\nuser,item\nraj,up\n", {"header": True}, ("raj", "up", 1)),
    "two separators": ("sso|1,up,4\nsso|2,up,3\n", {"separator": ","}, ("sso|1", "up", 4)),
    "an empty column": (",up,4\n,heat,3\n", {"ratings_columns": "_,user,item"}, ("up", "4", 1)),
    "thousands": ("user;item;rating\nmia;up;1,250\n", {"decimal": ","}, ("mia", "up", 1.25)),
    "day or month": ("mia,up,4,01/02/2024\nmia,up,2,02/01/2024\n", {"dayfirst": True}, ("mia", "up", 4)),
    "month or day": ("mia,up,4,01/02/2024\nmia,up,2,02/01/2024\n", {"dayfirst": False}, ("mia", "up", 2)),
    "an id for a rating": ("mia,4,1193\n", {"ratings_columns": "user,rating,item"}, ("mia", "1193", 4)),
    "a rating for an id": ("4.5,1,2\n3,1,3\n", {"ratings_columns": "rating,user,item"}, ("1", "2", 4.5)),
    "a wide scale": ("user,item,rating\nmia,up,850\n", {"rating_scale": (0, 1000)}, ("mia", "up", 850)),
    "a stray value": (
        "".join(f"u{n},up,{4 if n else 45}\n" for n in range(200)),
        {"rating_scale": (0, 50)},
        ("u0", "up", 45),
    ),
}


@pytest.mark.parametrize("case", AMBIGUOUS)
def test_ambiguity_is_refused_with_the_option_that_settles_it(tmp_path, case):
    text, options, first_row = AMBIGUOUS[case]
    message = refusal(tmp_path, ratings=text)
    assert all(option.replace("_", "-") in message for option in options)
    assert rows(read(tmp_path, ratings=text, **options).ratings)[0] == first_row


@pytest.mark.parametrize("roles", ["user,rating", "user,item,stars", "user,item,item", "user,item,_,_,rating"])
def test_stated_columns_must_fit(tmp_path, roles):
    assert "--ratings-columns" in refusal(tmp_path, ratings="mia,up,4\n", ratings_columns=roles)


@pytest.mark.parametrize(
    "cell",
    [
        "2023-04-25",
        "2023-04-25T02:00:00+02:00",
        "2023-04-25 00:00:00 UTC",
        "2023/4/25",
        "20230425",
        "25.04.2023",
        "25/4/23 00:00",
        "4/25/2023 12:00 AM",
        "25-Apr-23",
        '"April 25th, 2023"',
        "Tue Apr 25 00:00:00 +0000 2023",
        "1682380800",
        "1682380800000",
        "45041",
    ],
)
def test_dates_in_any_spelling(tmp_path, cell):
    dates = read(tmp_path, ratings=f"user,item,rating,date\nmia,up,4,{cell}\nraj,up,4,NULL\n").ratings["at"]
    pd.testing.assert_series_equal(dates, pd.Series(["2023-04-25", None], dtype="datetime64[us, UTC]", name="at"))


@pytest.mark.parametrize(
    "cell", ["soon", "2023-02-30", "2023-25-04", "14/25/2023", "10:30", "April 25", "Apr 25 10:30"]
)
def test_a_bad_date_is_a_fault(tmp_path, cell):
    assert "line 2: the date" in refusal(tmp_path, ratings=f"user,item,rating,date\nmia,up,4,{cell}\n")


def test_the_latest_rating_wins_and_then_the_last(tmp_path):
    dated = read(tmp_path, ratings="mia,up,4,2023-05-01\nmia,up,1,2020-01-01\nmia,up,2,\nraj,up,3,2020-01-01\n")
    assert rows(dated.ratings) == [("mia", "up", 4), ("raj", "up", 3)]
    assert "Merged 2 repeated ratings: the latest date wins." in dated.notes
    assert rows(read(tmp_path, ratings="mia,up,4\nmia,up,1\n").ratings) == [("mia", "up", 1)]
    trust = read(tmp_path, trust="mia,raj,1,2023-05-01\nmia,raj,-1,2020-01-01\n").trust
    assert rows(trust) == [("mia", "raj", 1)]


def test_trust_with_no_values_is_full_trust(tmp_path):
    data = read(tmp_path, ratings="mia,up,4\n", trust="from,to\nmia,raj\nraj,raj\nmia,raj\nzoe,mia\n")
    assert rows(data.trust) == [("mia", "raj", 1), ("zoe", "mia", 1)]
    assert data.user_ids.ids == ["mia", "raj", "zoe"]
    assert {"Skipped 1 row of self-trust.", "Merged 1 repeated trust edge: the last row wins."} <= set(data.notes)


@pytest.mark.parametrize(
    "text",
    ["user,friend\nmia,raj", "user_id,follower_id\nraj,mia", "user,trusted_by\nraj,mia", "Target,Source\nraj,mia"],
)
def test_the_header_gives_the_direction_of_trust(tmp_path, text):
    assert rows(read(tmp_path, trust=text).trust) == [("mia", "raj", 1)]


@pytest.mark.parametrize("header", ["user,admirer", "user1,user2", "user_id,user_id", "a_id,b_id"])
def test_a_header_with_no_direction_is_refused(tmp_path, header):
    assert "--trust-columns" in refusal(tmp_path, trust=f"{header}\nmia,raj\n")


def test_items_and_seen_pairs(tmp_path):
    data = read(
        tmp_path,
        ratings="user,item,rating\nmia,1,4\n",
        items="id,movie,genres,year\n1,1917,War,2019\n2,Up,,2009\n3,,,\n",
        seen="user,item,date\nmia,1,\nmia,2,\nmia,2,\n",
    )
    assert rows(data.items.fillna("-")) == [("1", "1917", "War"), ("2", "Up", "-"), ("3", "-", "-")]
    assert rows(data.seen) == [("mia", "1"), ("mia", "2")]
    for said in ["1 seen pair with a rating", "1 repeated seen pair", "'year'", "1 item with no title"]:
        assert any(said in note for note in data.notes)
    assert rows(read(tmp_path, items="1::Up, Up (2009)::Film|Book\n").items) == [("1", "Up, Up (2009)", "Film|Book")]
    assert "--items-columns" in refusal(tmp_path, items="user,item,rating\nmia,1,4\n")


def test_swapped_files_are_refused(tmp_path):
    ratings, trust = "mia,up,4\nraj,up,2\n", "mia,raj,1\nraj,mia,1\n"
    assert "swapped" in refusal(tmp_path, ratings=trust, trust=ratings)
    assert "swapped" in refusal(tmp_path, ratings="source,target,rating\n" + trust)
    assert "swapped" in refusal(tmp_path, trust="user,item,rating\n" + ratings)


def test_mutual_pairs_show_trust_but_dense_numbered_ratings_do_not(tmp_path):
    rng = np.random.default_rng(0)
    sparse = rng.random((200, 200)) < 0.02
    mutual, dense = ("".join(f"{a} {b} 1\n" for a, b in np.argwhere(cells)) for cells in (sparse | sparse.T, ~sparse))
    assert "swapped" in refusal(tmp_path, ratings=mutual)
    assert len(read(tmp_path, ratings=mutual, ratings_columns="user,item,rating").ratings) == mutual.count("\n")
    assert len(read(tmp_path, ratings=dense).ratings) == dense.count("\n")


def test_trust_that_matches_no_rater(tmp_path):
    ratings, many = "user,item,rating\n7,up,4\n", "".join(f"u{n},u{n + 1}\n" for n in range(3, 40))
    assert "--allow-unmatched" in refusal(tmp_path, ratings=ratings, trust=many)
    check_ids_match(read(tmp_path, ratings=ratings, trust=many, allow_unmatched=True))

    few = read(tmp_path, ratings=ratings, trust="u7,u8\n")
    assert any("like 'u7'" in note for note in few.notes)
    check_ids_match(few, ["u8"])
    with pytest.raises(InputError, match="like 'u7'"):
        check_ids_match(few, ["9"])

    alone = read(tmp_path, trust=many)
    check_ids_match(alone, [])
    check_ids_match(read(tmp_path, trust="u7,u8\n"), ["7"])
    with pytest.raises(InputError, match="like '7'"):
        check_ids_match(alone, ["7"])


@pytest.mark.parametrize(
    ("described", "note"),
    [
        ("42 77", "1 would but for leading zeros"),
        ("42 00X", "1 would but for"),
        ("a b", "2 of the 2 ids"),
        ("0042 b", None),
    ],
)
def test_items_that_match_no_rating_are_noted(tmp_path, described, note):
    items = "isbn,title\n" + "".join(f"{item},Up\n" for item in described.split())
    notes = read(tmp_path, ratings="user,isbn,rating\nmia,0042,4\nmia,00X,2\n", items=items).notes
    assert [note in each for each in notes if "No rated or seen item" in each] == ([True] if note else [])


def test_a_column_that_few_rows_fill_needs_no_header(tmp_path):
    items = read(tmp_path, items="1::Heat::\n2::Up::\n3::Ran::War\n").items
    assert rows(items.fillna("-")) == [("1", "Heat", "-"), ("2", "Up", "-"), ("3", "Ran", "War")]
    assert "line 3: there are more than 2 cells" in refusal(tmp_path, items="1,Heat\n2,Up\n3,Run, Lola\n")
