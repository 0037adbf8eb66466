"""Candidates, promotion and rollback, and what they mean for forgotten users and for a long-lived server."""

import gc
import shutil
import weakref
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pandas as pd
import pytest

import trustgraph as tg
from tests.communities import dataset
from tests.graphs import contents, run, run_json
from tests.service.test_forgetting import holds
from trustgraph.errors import ModelError
from trustgraph.models.baseline import Baseline
from trustgraph.service import repository
from trustgraph.store.promotion import KEPT
from trustgraph.store.state import keys_of, read_state

SECRET = "Secret Person"


def fitted(graph, name="baseline", **options):
    graph.fit(name, **options)
    return graph.models()["id"][0]


def statuses(graph):
    return dict(graph.models()[["id", "status"]].to_numpy().tolist())


def answer(graph, model=None):
    return graph.predict("ann", "last-orbit", model=model).rating


def folder_of(graph, label):
    state = read_state(graph._database)
    return graph._repository.files.folder(state, state.labelled(label))


def test_a_candidate_changes_nothing_until_it_is_promoted(club):
    first = fitted(club)
    before, held = answer(club), contents(club)
    second, third = fitted(club, promote=False, item_shrinkage=500), fitted(club, "crbm-prtw", promote=False)
    assert (answer(club), answer(club, "baseline"), contents(club)) == (before, before, held)
    assert club.status()["imputed"] == 0
    assert statuses(club) == {first: "answers", second: "candidate", third: "candidate"}
    with pytest.raises(ModelError, match=third):
        answer(club, "crbm-prtw")
    tried = answer(club, second)
    assert len(club.recommend("ann", model=second)) == 10
    with tg.connect() as other:
        assert other.promote(second) == other.promote(second) == second
    assert answer(club) == tried != before
    assert statuses(club) == {first: "previous", second: "answers", third: "candidate"}


def test_rollbacks_go_further_back_through_the_fits_that_are_kept(club):
    labels, answers = [], []
    for shrinkage in range(KEPT + 2):
        labels.append(fitted(club, item_shrinkage=10.0**shrinkage))
        answers.append(answer(club))
    assert len(list(club._home.rglob("*.npz"))) == KEPT + 1
    for place in range(KEPT, 0, -1):
        assert (club.rollback(), answer(club)) == (labels[place], answers[place])
    with pytest.raises(ModelError, match="no earlier fit"):
        club.rollback()
    club.promote(labels[-1])
    assert (answer(club), club.rollback()) == (answers[-1], labels[1])
    for _ in range(KEPT + 1):
        fitted(club, promote=False)
    assert len(list(club._home.rglob("*.npz"))) == KEPT + 1


def test_a_missing_or_damaged_fit_never_takes_over(club):
    first, second, third = fitted(club), fitted(club), fitted(club, promote=False)
    (folder_of(club, first) / "arrays.npz").write_bytes(b"not a zip file")
    shutil.rmtree(folder_of(club, third))
    with pytest.raises(ModelError, match="damaged"):
        club.rollback()
    for label, cause in ((third, "isn't in"), ("baseline-999", "no fit"), ("", "no fit")):
        with pytest.raises(ModelError, match=cause):
            club.promote(label)
    assert statuses(club)[second] == "answers"


@pytest.mark.parametrize("promote", [True, False])
def test_a_rollback_during_a_fit_neither_waits_nor_is_overwritten(club, monkeypatch, promote):
    first, second, learn = fitted(club), fitted(club), Baseline.learn
    done = []
    monkeypatch.setattr(Baseline, "learn", lambda *given: (done or done.append(club.rollback()), learn(*given))[1])
    third = fitted(club, promote=promote)
    after = {first: "previous", third: "answers"} if promote else {first: "answers", third: "candidate"}
    assert (done, statuses(club)) == ([first], after | {second: "candidate"})


@pytest.mark.parametrize("name", ["blend", "moletrust"])
def test_after_a_forget_and_a_fit_a_rollback_goes_to_a_model_that_never_knew_them(club, name):
    expected = tg.fit(club.dataset(), name, seed=3).predict([("ann", "last-orbit")])["rating"][0]
    club.rate(SECRET, "last-orbit", 1)
    club.trust("ann", SECRET)
    older, previous = fitted(club), fitted(club, name, seed=3)
    club.forget(SECRET)
    club.rate("later", "last-orbit", 1)
    said = run("fit", "--model", "baseline").stderr
    assert f"Refitting {previous}" in said and older not in statuses(club)
    assert not holds(club._home, SECRET)
    assert not any(keys_of([SECRET]).tobytes() in path.read_bytes() for path in club._home.rglob("*.npz"))
    assert club.rollback() == previous
    assert answer(club) == pytest.approx(expected)


def test_a_rollback_before_the_next_fit_masks_them(club):
    club.rate(SECRET, "last-orbit", 1)
    club.trust("ann", SECRET)
    first, _ = fitted(club, "moletrust"), fitted(club)
    assert SECRET in repr(club.explain("ann", "last-orbit", model=first))
    club.forget(SECRET)
    club.rollback()
    with tg.connect() as other:
        assert not any(SECRET in repr(each.explain("ann", "last-orbit")) for each in (club, other))


def test_promotion_erases_whom_an_unpromoted_fit_had_to_leave(club, caplog):
    club.rate(SECRET, "last-orbit", 1)
    club.rate("reused", "last-orbit", 1)
    older, first = fitted(club), fitted(club)
    club.forget(SECRET), club.forget("reused")
    club.rate("reused", "last-orbit", 5)
    before, second = answer(club), fitted(club, promote=False)
    assert answer(club) == before and "until this one is promoted" in caplog.text
    assert "reused" in club._repository.open(read_state(club._database), second).user_ids
    club.promote(second)
    assert not holds(club._home, SECRET) and f"Deleted the fits {older}," in caplog.text
    assert statuses(club) == {first: "previous", second: "answers"}


def test_a_fit_whose_settings_name_someone_forgotten_is_not_kept(club):
    club.trust(SECRET, "ann")
    club.fit(anchors=[SECRET])
    club.forget(SECRET)
    assert {fitted(club): "answers"} == statuses(club)
    assert not holds(club._home, SECRET)


def test_a_replacement_deletes_every_kept_fit(club):
    fitted(club), fitted(club), fitted(club, promote=False)
    club.load(dataset([("x", "y", 3)]), replace=True)
    assert club.models().empty and not list(club._home.rglob("*.npz"))


def test_the_commands(club):
    assert run_json("models") == []
    said = run("fit", "--model", "baseline", "--no-promote").stderr
    (row,) = run_json("models")
    assert row["id"] in said and (row["status"], row["ratings"]) == ("candidate", club.status()["ratings"])
    assert "promote" in run("recommend", "ann", fails=True).stderr and row["id"] in run("status").stdout
    assert run_json("recommend", "ann", "--model", row["id"])
    assert row["id"] in run("models", "promote", row["id"]).stderr
    run("fit", "--model", "popular")
    assert row["id"] in run("models", "rollback").stderr
    assert "no earlier fit" in run("models", "rollback", fails=True).stderr


def test_a_forget_masks_the_loaded_model_without_its_files(club):
    label = fitted(club)
    answer(club)
    shutil.rmtree(folder_of(club, label))
    club.forget("pia"), answer(club), club.forget("pia2")
    model = club._repository.open(read_state(club._database), None)
    assert len(model.user_ids.masked) == 2 and "pia" not in model.user_ids
    assert not np.isin(model.scorer.interactions.ratings.row_indices(), [*model.user_ids.masked]).any()


@pytest.mark.parametrize("saw_the_forget", [True, False])
def test_the_previous_fit_answers_under_the_new_state_only_if_that_is_safe(club, saw_the_forget):
    fitted(club)
    models, state = club._repository, read_state(club._database)
    previous = models.chosen_fit(state, None)
    models.open(state, None)
    with tg.connect() as other:
        other.forget("pia")
        if saw_the_forget:
            answer(club)
        other.fit("baseline")
        other.forget("pia2")
    state = read_state(club._database)
    assert previous not in state.all_fits()
    if saw_the_forget:
        assert not {"pia", "pia2"} & set(models.open(state, previous.id).user_ids.unmasked())
    else:
        with pytest.raises(ModelError, match="retired"):
            models.open(state, previous.id)


def test_loading_one_fit_delays_no_answer_from_another(club, monkeypatch):
    fitted(club)
    second, files = fitted(club, promote=False), club._repository.files
    expected, load, begun, ended = club.recommend("ann"), files.load, Event(), Event()
    monkeypatch.setattr(files, "load", lambda *given: (begun.set(), ended.wait(60), load(*given))[-1])
    with ThreadPoolExecutor() as pool:
        loading = pool.submit(answer, club, second)
        assert begun.wait(60)
        club.rate("passing", "last-orbit", 3), club.forget("passing")
        pd.testing.assert_series_equal(club.recommend("ann")["item"], expected["item"])
        assert not loading.done()
        ended.set()
    assert loading.result()


def test_retired_models_are_released(club, monkeypatch):
    def alive():
        gc.collect()
        return sum(each() is not None for each in opened)

    opened = []
    for _ in range(6):
        club.fit("baseline")
        club.recommend("ann")
        opened.append(weakref.ref(club._repository.open(club._state, None)))
    assert alive() == 1 + repository.SPARES_LOADED
    monkeypatch.setattr(repository, "IDLE_SECONDS", 0)
    answer(club), answer(club)
    assert alive() == 1
