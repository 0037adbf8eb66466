"""Where the reader can't be sure it refuses, and the option that it names reads the file."""

import re

import pandas as pd
import pytest
from click.testing import CliRunner

from tests.files import dates, read, refusal, rows, written
from trustgraph.cli.data import load
from trustgraph.data.dataset import Dataset

# The kind of file, its text, the cause, the option that the message gives, and the rows that it then gives.
CASES = {
    "writers are not users": (
        "ratings",
        "Who,Title,Author,Stars\nmia,Emma,Austen,4\n",
        "is known as the user",
        "--ratings-columns user,item,_,rating",
        [("mia", "Emma", 4)],
    ),
    "an unknown name is not the item": (
        "ratings",
        "user,thing,rating\nmia,up,4\n",
        "is known as the item",
        "--ratings-columns user,item,rating",
        [("mia", "up", 4)],
    ),
    "a code beside a title": (
        "ratings",
        "Member,Ref,Title,Your Rating\nmia,t1,Up,8\n",
        "the item could be 'Title' or 'Ref'",
        "--ratings-columns user,item,_,rating",
        [("mia", "t1", 8)],
    ),
    "unknown names over numbers": (
        "ratings",
        "wer,was,note\nmia,up,4\n",
        "may be a header or data",
        "--header --ratings-columns user,item,rating",
        [("mia", "up", 4)],
    ),
    "more columns than roles": (
        "ratings",
        "8,30,700,5,2019-04-02\n",
        "what its 5 columns are",
        "--ratings-columns user,item,_,rating,at",
        [("8", "30", 5)],
    ),
    "counts among seen": (
        "seen",
        "mia\tup\t7000\nraj\tup\t2\n",
        "what its 3 columns are",
        "--seen-columns user,item,_",
        [("mia", "up"), ("raj", "up")],
    ),
    "numbers among dates": (
        "ratings",
        "user,item,rating,date\nmia,up,4,25-04-2023 10:00\nraj,up,3,64\nzoe,up,2,45041\n",
        "line 3: the date '64' can't be read\n  line 4: the date '45041'",
        "--ratings-columns user,item,rating,_",
        [("mia", "up", 4), ("raj", "up", 3), ("zoe", "up", 2)],
    ),
    "a small number among Unix times": (
        "trust",
        "from,to,timestamp\nmia,raj,1682380800\nraj,mia,12\n",
        "line 3: the date '12'",
        "--trust-columns truster,trustee,_",
        [("mia", "raj", 1), ("raj", "mia", 1)],
    ),
    "unreadable dates of views": (
        "seen",
        "date,user,item\nlast week,mia,up\n",
        "line 2: the date 'last week'",
        "--seen-columns _,user,item",
        [("mia", "up")],
    ),
    "ambiguous dates of trust": (
        "trust",
        "from,to,since\nmia,raj,01/02/2024\n",
        "may start with the day or the month",
        "--dayfirst",
        [("mia", "raj", 1)],
    ),
    "unrated rows": (
        "ratings",
        "user,item,rating\nmia,up,4\nmia,heat,\n",
        "line 3: the rating is empty",
        "--unrated-as-seen",
        [("mia", "up", 4)],
    ),
    "friends in one cell": (
        "trust",
        'user,friends\nmia,"Raj Rao, zoe"\nzoe,mia\nkit,None\n',
        "line 2: 'Raj Rao, zoe' may be a list of trustees",
        "--trust-columns truster,trustees",
        [("mia", "Raj Rao", 1), ("mia", "zoe", 1), ("zoe", "mia", 1)],
    ),
    "friends beside an unknown column": (
        "trust",
        'user_id,name,friends\nmia,Mia,"raj, zoe"\n',
        "the value may or may not be among 'name'",
        "--trust-columns truster,_,trustees",
        [("mia", "raj", 1), ("mia", "zoe", 1)],
    ),
    "trustees between spaces": (
        "trust",
        "1\t2 3\n2\t1\n3\t\n",
        "may be a list",
        "--trust-columns truster,trustees",
        [("1", "2", 1), ("1", "3", 1), ("2", "1", 1)],
    ),
    "one trustee with a comma": (
        "trust",
        'from,to\nmia,"mia, the elder"\n',
        "may be a list",
        "--trust-columns truster,trustee",
        [("mia", "mia, the elder", 1)],
    ),
    "codes in one cell": (
        "seen",
        "u1\ti7 i8\nu2\ti8\n",
        "line 1: 'i7 i8' may be a list of items",
        "--seen-columns user,items",
        [("u1", "i7"), ("u1", "i8"), ("u2", "i8")],
    ),
    "bare names in brackets": (
        "trust",
        'user,following\nmia,"[raj, zoe]"\nraj,[]\n',
        "may be a list",
        "--trust-columns truster,trustees",
        [("mia", "raj", 1), ("mia", "zoe", 1)],
    ),
    "a list of items": (
        "seen",
        '{"user": "mia", "items": [7, 8]}\n{"user": "raj", "items": []}\n',
        "may be a list",
        "--seen-columns user,items",
        [("mia", "7"), ("mia", "8")],
    ),
    "categories between commas": (
        "items",
        'id,name,genres\n1,Heat,"Crime, Drama"\n',
        "'Crime, Drama' may be a list of categories",
        "--items-columns item,title,categories",
        [("1", "Heat", "Crime|Drama")],
    ),
    "quotes that swallow rows": (
        "items",
        'id\ttitle\tgenre\n1\t"Open\ta\n2\tUp\tb\n3\tSingle 7"\tc\n',
        "line 2: a quote opens a cell that takes in whole rows",
        "--quoting none",
        [("1", '"Open', "a"), ("2", "Up", "b"), ("3", 'Single 7"', "c")],
    ),
    "a tab and a line break in one cell": (
        "items",
        'id\tgenre\ttitle\n1\ta\t"One\ntwo\tthree\tfour"\n',
        "takes in whole rows",
        "--quoting double",
        [("1", "One\ntwo\tthree\tfour", "a")],
    ),
    "backslashes before quotes": (
        "items",
        '"id";"title";"genre"\n"1";"A \\"Good\\" Year; 12\\" mix";"x"\n',
        "line 2: a quote opens",
        "--quoting backslash",
        [("1", 'A "Good" Year; 12" mix', "x")],
    ),
}


def keywords(option):
    found = re.findall(r"--([\w-]+)(?: ([^- ]\S*))?", option)
    return {name.replace("-", "_"): value or True for name, value in found}


@pytest.mark.parametrize("case", CASES)
def test_the_named_option_reads_the_file(tmp_path, case):
    kind, text, cause, option, expected = CASES[case]
    message = refusal(tmp_path, **{kind: text})
    assert cause in message
    assert re.search(rf"{option}[. ]", message)
    assert rows(getattr(read(tmp_path, **{kind: text}, **keywords(option)), kind)) == expected


@pytest.mark.parametrize("case", CASES)
def test_the_command_line_takes_the_named_option(tmp_path, monkeypatch, case):
    def read_and_stop(original=Dataset.read, **given):
        loaded.append(original(**given))
        raise SystemExit(0)

    (kind, text, _, option, expected), loaded = CASES[case], []
    monkeypatch.setattr(Dataset, "read", read_and_stop)
    result = CliRunner().invoke(load, [f"--{kind}", str(written(tmp_path, "file", text)), *option.split()])
    assert result.exit_code == 0, result.output
    assert rows(getattr(loaded[0], kind)) == expected


@pytest.mark.parametrize("header", ["", "userID\tartistID\tweight\n"])
def test_counts_are_sent_to_seen(tmp_path, header):
    text = header + "mia\tup\t9000\nraj\tup\t3\n"
    assert "give the file as --seen, with --seen-columns user,item,_." in refusal(tmp_path, ratings=text)
    assert rows(read(tmp_path, seen=text, seen_columns="user,item,_").seen) == [("mia", "up"), ("raj", "up")]


def test_small_counts_are_not_taken_as_ratings(tmp_path):
    assert "give those as --seen" in refusal(tmp_path, ratings="user,artist,plays\nmia,abba,3\n")


def test_ids_that_merely_hold_a_separator_are_not_lists(tmp_path):
    edges = [("sso1|1", "sso1|2", 1), ("Rao, Raj", "Li, Mia", 1)]
    assert rows(read(tmp_path, trust=pd.DataFrame(edges, columns=["from", "to", "value"])).trust) == edges
    assert rows(read(tmp_path, ratings='user,films,rating\nmia,"I, Robot",4\n').ratings) == [("mia", "I, Robot", 4)]


def test_unrated_rows_join_the_seen_file(tmp_path):
    ratings = "user,item,rating,date\nmia,up,4,\nmia,heat,NA,2024-03-01\n"
    data = read(tmp_path, ratings=ratings, seen="user,item\nraj,up\nmia,heat\n", unrated_as_seen=True)
    assert rows(data.seen[["user", "item"]]) == [("mia", "heat"), ("raj", "up")]
    assert dates(data.seen) == ["2024-03-01T00:00:00", None]
    assert "isn't a finite number" in refusal(tmp_path, ratings=ratings + "raj,up,fine,\n", unrated_as_seen=True)


def test_one_persons_follows_have_no_truster(tmp_path):
    text = "Handle,Muted,Notify\nraj@a.example,false,true\nzoe@b.example,false,false\n"
    assert "names no truster" in refusal(tmp_path, trust=text)
    assert "no header names the truster" in refusal(tmp_path, trust="Handle,Shown as,Bio\nraj@a.example,Raj,hi\n")
