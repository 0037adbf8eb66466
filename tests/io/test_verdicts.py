"""Moderators' verdicts in files, frames and arrays."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import trustgraph as tg
from tests.communities import dataset
from tests.graphs import export_files, tables
from trustgraph.data.interactions import DISCOUNTED, VOUCHED
from trustgraph.errors import InputError


def judged(**verdicts):
    frame = pd.DataFrame({"user": list(verdicts), "verdict": list(verdicts.values())})
    return replace(dataset([("ann", "a", 5), ("bo", "a", 1), ("cy", "a", 3)]), verdicts=frame)


@pytest.mark.parametrize(
    "text",
    [
        "user,verdict\nann,vouched\n007,discounted\n",
        'Verdict;Why;Account ID\n VOUCHED ;known;ann\n" Discounted";ring;007\n',
        "ann\tdiscounted\nann\tvouched\n007\tdiscounted\n",
    ],
)
def test_forms_of_one_file(tmp_path, text):
    (path := tmp_path / "verdicts.csv").write_text(text)
    rows = tg.Dataset.read(verdicts=path).verdicts.to_dict("list")
    assert rows == {"user": ["ann", "007"], "verdict": ["vouched", "discounted"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user,verdict\nann,banned\n", "line 2: the verdict 'banned' isn't known. Write vouched or discounted"),
        ("user,verdict\nann,vouched\nbo,\n", "line 3: the verdict is empty"),
        ("user,status\nann,vouched\n", "--verdicts-columns user,verdict"),
        ("user\nann\n", "known as the verdict"),
        ("ann\nbo\n", "only one column"),
    ],
)
def test_bad_files(tmp_path, text, message):
    (path := tmp_path / "verdicts.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        tg.Dataset.read(verdicts=path)


@pytest.mark.parametrize(
    ("columns", "message"),
    [({}, "columns user, verdict"), ({"verdict": 1}, "isn't text"), ({"verdict": "vouched"}, "is a repeat")],
)
def test_bad_frames(columns, message):
    with pytest.raises(InputError, match=message):
        tg.Dataset(verdicts=pd.DataFrame({"user": ["ann", "ann"], **columns}))


def test_arrays_leave_out_users_with_no_edges_and_those_removed():
    data = judged(cy="Vouched", ann="discounted", nobody="discounted").interactions
    assert data.verdicts.tolist() == [DISCOUNTED, 0, VOUCHED, 0]
    fewer = data.without_users(np.array([0])).verdicts
    assert fewer.tolist() == [0, 0, VOUCHED, 0] and fewer.dtype == np.int8


def test_an_export_has_the_file_only_while_there_are_verdicts(tmp_path):
    data = judged(**{"ann": "vouched", " =1,\n": "discounted"})
    data.write(tmp_path)
    assert tables(tg.Dataset.read(**export_files(tmp_path))) == tables(data)
    judged().write(tmp_path)
    own = tmp_path / "verdicts.csv"
    assert not own.exists()
    own.write_text("ann,vouched\n")
    judged().write(tmp_path)
    with pytest.raises(InputError, match="which no export wrote"):
        data.write(tmp_path)
    assert own.read_text() == "ann,vouched\n"
