"""What surrounds every algorithm: rows, ids, lists and files."""

import errno
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trustgraph as tg
from tests.communities import dataset
from trustgraph.data.demo import demo_community
from trustgraph.errors import InputError, ModelError
from trustgraph.sparse.csr import CSR

CELLS = st.dictionaries(st.tuples(st.integers(0, 4), st.integers(0, 5)), st.integers(1, 3))


def rows_of(cells):
    return CSR.of([row for row, _ in cells], [column for _, column in cells], list(cells.values()), 5)


@given(CELLS, st.lists(st.integers(0, 4)))
def test_rows_act_like_a_dense_matrix(cells, picks):
    rows, dense, picks = rows_of(cells), np.zeros((5, 6)), np.array(picks, int)
    for cell, value in cells.items():
        dense[cell] = value
    assert (rows.take(picks).to_scipy(6).toarray() == dense[picks]).all()
    assert (rows.transposed(6).to_scipy(5).toarray() == dense.T).all()
    assert (rows.where(rows.values > 1).merged(rows.where(rows.values == 1)).indices == rows.indices).all()
    assert (rows.at(*np.indices(dense.shape).reshape(2, -1), 0) == dense.ravel()).all()
    assert (rows.sums() == dense.sum(axis=1)).all()
    for row in range(5):
        best = [column for column in np.argsort(-dense[row], kind="stable")[:2] if dense[row, column]]
        assert rows.best(2).row(row)[0].tolist() == best


@pytest.fixture(scope="module")
def model():
    return tg.fit(demo_community(), "baseline")


def test_the_baseline_is_the_shrunken_least_squares_fit(model):
    ratings = demo_community().ratings
    design = np.hstack([pd.get_dummies(ratings[side], dtype=float) for side in ("user", "item")])
    shrinkage = np.diag([6.0] * ratings.user.nunique() + [3.0] * ratings.item.nunique())
    biases = np.linalg.solve(design.T @ design + shrinkage, design.T @ (ratings.rating - ratings.rating.mean()))
    expected = np.clip(ratings.rating.mean() + design @ biases, 1, 5)
    assert model.predict(ratings).rating.to_numpy() == pytest.approx(expected, abs=2e-3)


def test_numbers_and_their_text_are_one_id():
    model = tg.fit(dataset([("7", "1", 5), ("007", "1", 1)]), "baseline")
    answers = model.predict(pd.DataFrame({"user": [7, 7.0, "7", "007"], "item": 1}, index=list("abcd")))
    assert answers.user.tolist() == ["7", "7", "7", "007"]
    assert answers.rating["a"] == answers.rating["c"] > answers.rating["d"]
    with pytest.raises(InputError, match="user and item"):
        model.predict(pd.DataFrame({"who": [1]}))


def test_lists_are_filtered_and_full(model):
    data = demo_community()
    rated = set(data.ratings.query("user == 'ann'")["item"])
    travel = set(data.items.query("category == 'travel'")["item"]) - rated
    denied, *others = sorted(travel)
    assert set(model.recommend("ann", 500)["item"]) == set(data.items["item"]) - rated
    assert set(model.recommend("ann", 500, category="travel", deny=denied)["item"]) == set(others)
    assert model.recommend("ann", allow=[denied, "nothing", *rated])["item"].tolist() == [denied]


def test_items_that_tie_at_the_top_of_the_scale_are_listed_by_popularity():
    fans = [(f"fan {number}", item, 5) for item, count in (("a", 20), ("b", 40), ("c", 30)) for number in range(count)]
    dull = [(user, f"dull {number}", 5 if user == "ann" else 1) for user in ("ann", "bob") for number in range(40)]
    listed = tg.fit(dataset(fans + dull), "baseline").recommend("ann", 3)
    assert listed[["item", "score"]].to_numpy().tolist() == [["b", 5], ["c", 5], ["a", 5]]


def test_mistaken_arguments_are_named(model):
    frame = pd.DataFrame({"user": ["ann"], "item": model.recommend("ann", 1)["item"]})
    assert frame["item"][0] not in model.recommend(frame, deny=frame)["item"].tolist()
    for call, cause in (
        (lambda: tg.fit(frame), "Dataset.read"),
        (lambda: tg.cluster("trust.csv"), "Dataset.read"),
        (lambda: model.predict(("ann", "dune")), "Pairs are"),
        (lambda: model.recommend("ann", exclude=["x"]), "no filter 'exclude'"),
    ):
        with pytest.raises(InputError, match=cause):
            call()


def test_a_damaged_or_newer_model_is_refused(model, tmp_path):
    model.save(tmp_path)
    arrays, description = tmp_path / "arrays.npz", tmp_path / "model.json"
    whole, described = arrays.read_bytes(), json.loads(description.read_text())
    for content in (b"", whole[:-100], whole[:5_000] + b"flipped" + whole[5_007:], b"not an archive"):
        arrays.write_bytes(content)
        with pytest.raises(ModelError, match="damaged"):
            tg.load_model(tmp_path)
    arrays.write_bytes(whole)
    for change, cause in (({"seed": 9}, "damaged"), ({"format": 3}, "Upgrade")):
        description.write_text(json.dumps(described | change))
        with pytest.raises(ModelError, match=cause):
            tg.load_model(tmp_path)
    with pytest.raises(ModelError, match="missing"):
        tg.load_model(tmp_path / "nothing")


def test_a_full_disk_leaves_the_saved_model(model, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    model.save(tmp_path)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ModelError, match="No space left"):
        tg.fit(dataset([("a", "b", 1)]), "baseline").save(tmp_path)
    assert sorted(path.name for path in Path(tmp_path).iterdir()) == ["arrays.npz", "model.json"]
    assert len(tg.load_model(tmp_path).user_ids) == len(model.user_ids)
