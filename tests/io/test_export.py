import csv
import io
import os
import stat
from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trustgraph as tg
from tests.communities import dataset
from tests.files import read, refusal, rows
from tests.graphs import TABLES
from trustgraph.data.dataset import Dataset
from trustgraph.data.rescaling import on_scales
from trustgraph.data.scales import Scales
from trustgraph.errors import InputError
from trustgraph.io.export import spreadsheet_safe

SMALL = dataset([("=mia", "up", 4.0)], [("=mia", "raj", 0.25)], [("user", "item")])

PIECES = [*" \t\r\n\xa0\ufeff\x1f'\",;|=+-@#%\\", "::", "\0", "user", "item", "NA", "007", "1.0", "é"]
texts = st.lists(st.sampled_from(PIECES), max_size=5).map("".join) | st.text(st.characters(codec="utf-8"), max_size=5)
ids = texts.filter(lambda text: text.strip() and "\0" not in text)
dates = st.none() | st.datetimes() | st.sampled_from([datetime.min, datetime.max])


@st.composite
def datasets(draw):
    def table(*cells, key=2):
        return draw(st.lists(st.tuples(*cells), max_size=5, unique_by=lambda row: row[:key]))

    ratings = table(ids, ids, st.floats(-1e6, 1e6))
    trust = [edge for edge in table(ids, ids, st.floats(-1, 1)) if edge[0] != edge[1]]
    data = dataset(ratings, trust, table(ids, ids))
    text = st.none() | texts | st.just("['a', 'b']")
    items = pd.DataFrame(table(ids, text, text, key=1), columns=data.items.columns, dtype="str")

    def dated(frame):
        at = pd.Series(np.array([draw(dates) for _ in frame.index], "datetime64[us]")).dt.tz_localize("UTC")
        return frame.assign(at=at) if at.notna().any() else frame

    data = Dataset(dated(data.ratings), dated(data.trust), dated(data.seen), items)
    return on_scales(data, None, draw(st.sampled_from([None, 1.0, 10.0])))


def read_back(folder):
    return Dataset.read(**{table: folder / f"{table}.csv" for table in TABLES})


@given(datasets())
def test_an_export_reads_back_whole_and_runs_no_formula(tmp_path_factory, data):
    data.write(folder := tmp_path_factory.mktemp("export"))
    again = read_back(folder)
    assert again.scales == data.scales
    for table in TABLES:
        pd.testing.assert_frame_equal(getattr(again, table), getattr(data, table), check_exact=True)
        with (folder / f"{table}.csv").open(encoding="utf-8", newline="") as file:
            cells = [cell for row in csv.reader(file) for cell in row[: 3 if table == "items" else 2]]
        assert not any(cell.startswith(tuple("=+-@\t\r")) for cell in cells)


@given(
    st.lists(st.tuples(ids, ids, st.floats(0, 5)), min_size=1, max_size=5, unique_by=lambda row: row[:2]),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.permutations(range(3)),
)
def test_any_well_quoted_file_gives_its_rows(tmp_path_factory, ratings, separator, ending, order):
    writer = csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=ending, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([row[place] for place in order] for row in [("user", "item", "rating"), *ratings])
    assert rows(read(tmp_path_factory.mktemp("file"), ratings=text.getvalue()).ratings) == ratings


@pytest.mark.parametrize("piece", ["\0", "x", 'a,"b" ', "a\r\n\t;|", "(", " "])
@pytest.mark.parametrize("length", [10, 300_000, 2_000_000])
def test_a_text_of_any_length_reads_back(tmp_path, piece, length):
    text = piece * (length // len(piece))
    items = pd.DataFrame({"item": ["a", "b", "c"], "title": [text, "B", "C"], "category": ["x", None, text[:999]]})
    Dataset(items=items).write(tmp_path)
    assert read_back(tmp_path).items.equals(items)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
@pytest.mark.parametrize("kind", ["export", "model"])
def test_only_the_owner_can_read_exports_and_models(tmp_path, monkeypatch, kind):
    def mode(file):
        return stat.S_IMODE(os.stat(file).st_mode)  # noqa: PTH116

    def opening(*arguments, original=os.open, **options):
        descriptor = original(*arguments, **options)
        first_modes.append(mode(descriptor))
        return descriptor

    write, first_modes = SMALL.write if kind == "export" else tg.fit(SMALL, "baseline").save, []
    tmp_path.chmod(0o755)
    monkeypatch.setattr(os, "open", opening)
    umask = os.umask(0)
    try:
        write(tmp_path / "new" / "inner")
        write(tmp_path)
    finally:
        os.umask(umask)
    assert set(first_modes) == {0o600}
    assert {(path.is_dir(), mode(path)) for path in tmp_path.rglob("*")} == {(True, 0o700), (False, 0o600)}
    assert mode(tmp_path) == 0o755


def test_an_export_is_plain_csv(tmp_path):
    SMALL.write(tmp_path)
    opened = pd.read_csv(tmp_path / "ratings.csv")
    assert list(opened)[:3] == ["user", "item", "rating"]
    assert rows(opened) == [("'=mia", "up", 4.0)]


def test_each_file_is_known_as_an_export_and_never_rescaled(tmp_path):
    replace(SMALL, scales=Scales((0.0, 10.0), 20.0)).write(tmp_path)
    assert Dataset.read(tmp_path / "ratings.csv").scales.rating == (0, 10)
    data = Dataset.read(trust=tmp_path / "trust.csv", trust_scale=5)
    for recorded, kept in [(None, 20), (10, 10)]:
        assert rows(on_scales(data, None, recorded).trust) == rows(SMALL.trust)
        assert on_scales(data, None, recorded).scales.trust == kept


def test_an_edited_or_newer_export_is_refused(tmp_path):
    SMALL.write(tmp_path)
    text = (tmp_path / "trust.csv").read_text()
    assert "line 3: the trust value 5" in refusal(tmp_path, trust=text + "raj,zoe,5\n")
    assert "Upgrade" in refusal(tmp_path, trust=text.replace("export 2", "export 3"))


def test_only_an_earlier_export_is_overwritten(tmp_path):
    SMALL.write(tmp_path)
    Dataset().write(tmp_path)
    assert read_back(tmp_path).ratings.empty
    (tmp_path / "seen.csv").write_text("mine")
    with pytest.raises(InputError, match=r"has seen\.csv"):
        SMALL.write(tmp_path)
    assert (tmp_path / "seen.csv").read_text() == "mine"
    assert Dataset.read(tmp_path / "ratings.csv").ratings.empty


def test_a_full_disk_leaves_the_earlier_export(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    SMALL.write(tmp_path)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        Dataset().write(tmp_path)
    assert rows(read_back(tmp_path).ratings) == rows(SMALL.ratings)
    assert len(list(tmp_path.iterdir())) == len(TABLES)


def test_only_text_is_escaped_for_spreadsheets():
    frame = pd.DataFrame({"id": ["=1", "'@a", "'tis"], "mixed": [-1, "-x", None], "score": [-1.0, 0.0, 1.0]})
    assert rows(spreadsheet_safe(frame)) == [("'=1", -1, -1), ("''@a", "'-x", 0), ("'tis", None, 1)]
    assert frame["id"][0] == "=1"
