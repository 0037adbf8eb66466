"""Forgotten means gone: from every answer at once, and from every machine's models once they are refitted."""

import shutil

import pandas as pd

import trustgraph as tg
from tests.communities import dataset
from tests.faults import interrupted
from tests.graphs import cypher
from trustgraph.models import model as models
from trustgraph.models.walk.crbm_prtw import CrbmPrtw


def holds(folder, name):
    return any(name.encode() in path.read_bytes() for path in folder.rglob("*.*"))


def test_following_a_forgotten_id_is_following_a_stranger(club):
    club.fit()
    club.forget("pia4")
    for newcomer, other in (("first", "pia4"), ("second", "a stranger")):
        club.trust(newcomer, other)
        club.trust(other, f"{newcomer}'s idol")
    for users in (["first", "second"], ["first's idol", "second's idol"]):
        one, other = (club.recommend(user).drop(columns="user") for user in users)
        pd.testing.assert_frame_equal(one, other)
    assert club.predict("first", "last-orbit").rating == club.predict("second", "last-orbit").rating


def test_half_a_replacement_names_nobody_forgotten(club, monkeypatch):
    club.fit("baseline")
    club.forget("pia")
    with interrupted(monkeypatch, "delete_nodes"):
        club.load(dataset([("x", "y", 3)]), replace=True)
    users = set(pd.concat(club.recommend_all(1))["user"])
    assert "ann" in users and "pia" not in users


def test_lists_under_way_leave_out_someone_forgotten_meanwhile(club, monkeypatch):
    club.fit("baseline")
    monkeypatch.setattr(models, "LIST_ROWS_PER_BLOCK", 10)
    blocks = club.recommend_all(1)
    next(blocks)
    for user in ("zoe3", "pia"):
        club.forget(user)
    club.rate("pia", "last-orbit", 3)
    assert {"zoe3", "pia", "pia2"} & set(pd.concat(blocks)["user"]) == {"pia2"}


def test_a_fit_writes_nothing_of_someone_forgotten_to_a_new_node_with_their_id(club, monkeypatch):
    annotations = CrbmPrtw.annotations

    def forgetting(*arguments):
        club.forget("pia")
        club.trust("pia", "ann")
        return annotations(*arguments)

    monkeypatch.setattr(CrbmPrtw, "annotations", forgetting)
    club.fit("crbm-prtw")
    assert cypher(club, "MATCH ({id: 'pia'})-[x]-() RETURN type(x), x.tw") == [("TRUSTS", None)]


def test_a_second_machine_drops_the_old_models_when_it_is_next_used(club, tmp_path):
    def copy():
        shutil.copytree(club._home / "graphs", tmp_path / "second" / "graphs", dirs_exist_ok=True)

    club.rate("Secret Person", "last-orbit", 5)
    with tg.connect(home=tmp_path / "second") as second:
        for name in ("moletrust", "baseline"):
            club.fit(name)
            copy()
        assert second.predict("ann", "last-orbit").rating and holds(tmp_path / "second", "Secret Person")
        club.forget("Secret Person")
        club.fit("baseline")
        copy()
        assert second.predict("ann", "last-orbit") == club.predict("ann", "last-orbit")
    assert not holds(tmp_path, "Secret Person")
