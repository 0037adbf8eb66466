"""The lock can be lost safely: its last holder fails, and changes nothing in the graph or on disk."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
import pytest

import trustgraph as tg
from tests.communities import dataset, random_dataset
from tests.faults import Command, Relay, hurry, interrupted
from tests.graphs import contents, cypher, export_files, run, tables, wipe
from trustgraph.errors import LockLostError, StoreError
from trustgraph.store import lock as locks
from trustgraph.store.database import EDIT_SECONDS, Database
from trustgraph.store.lock import exclusive
from trustgraph.store.state import read_state

OLD, NEW = random_dataset(0), dataset([("new", "thing", 3), ("other", "thing", 4)])
BEFORE_SAVING, BEFORE_COMMITTING = "nothing", "change_state end_loads nothing"


@pytest.fixture
def connection(graph, neo4j_login, monkeypatch):
    """What another process needs to reach the graph, which is loaded and fitted."""
    graph.load(OLD)
    graph.fit("baseline")
    hurry(monkeypatch.setattr)
    return {"uri": neo4j_login[0], "auth": neo4j_login[1], "home": graph._home}


def frozen(connection, step, method, *arguments, **options):
    command = Command(connection, method, arguments, options, step)
    assert command.freezes()
    return command


def everything(graph):
    files = {path: path.read_bytes() for path in (graph._home / "graphs").rglob("*.*")}
    return contents(graph), read_state(graph._database), files


def test_a_fit_that_slept_through_a_restart_and_half_a_replacement_changes_nothing(local_server, monkeypatch):
    hurry(monkeypatch.setattr)
    with tg.connect(home=local_server.folder.parent) as graph:
        wipe(graph)
        graph.load(OLD)
        fit = frozen({"home": graph._home, "local": True}, BEFORE_SAVING, "fit", "crbm-prtw")
        local_server.stop()
        local_server.start()
        replace = frozen({"home": graph._home, "local": True}, "merge_users", "load", NEW, replace=True)
        replace.process.kill()
        before = everything(graph)
        assert isinstance(fit.outcome(), LockLostError)
        assert everything(graph) == before
        status = graph.status()
        assert status["cut_short"] == ["fit", "load --replace"]
        assert tables(tg.Dataset.read(**export_files(status["backup"]))) == tables(OLD)
        wipe(graph)


@pytest.mark.parametrize("step", [BEFORE_SAVING, "replace_imputed", "set_weights"])
def test_a_fit_that_lost_its_turn_to_a_replacement_never_becomes_current(graph, connection, step):
    fit = frozen(connection, step, "fit", "crbm-prtw")
    graph.load(NEW, replace=True)
    before = everything(graph)
    assert "another command took its turn" in str(fit.outcome())
    assert everything(graph) == before
    assert (graph.status()["models"], before[2]) == ({}, {})


def test_a_fit_that_lost_its_turn_to_a_later_fit_never_names_someone_forgotten(graph, connection):
    graph.rate("Secret Person", "i1", 5)
    fit = frozen(connection, "set_weights", "fit", "crbm-prtw")
    graph.forget("Secret Person")
    graph.fit("moletrust")
    before = everything(graph)
    assert isinstance(fit.outcome(), LockLostError)
    assert everything(graph) == before
    assert not any(b"Secret Person" in content for content in before[2].values())
    assert graph.predict("u1", "i1").rating and graph.status()["model"] == "moletrust"


@pytest.mark.parametrize("step", ["change_state begin_load nothing", "delete_edges", "load_ratings", BEFORE_COMMITTING])
def test_a_replacement_that_lost_its_turn_deletes_nothing_more(graph, connection, step):
    replace = frozen(connection, step, "load", random_dataset(1), replace=True)
    graph.load(NEW, replace=True)
    graph.fit("baseline")
    before = everything(graph)
    assert isinstance(replace.outcome(), LockLostError)
    assert everything(graph) == before


def test_cut_connections_cost_a_command_nothing(graph, connection):
    with closing(Relay(urlsplit(connection["uri"]).port)) as relay:
        fit = frozen(connection | {"uri": relay.uri}, "set_weights", "fit", "crbm-prtw")
        relay.cut()
        assert fit.outcome() == "done"
    assert (graph.status()["model"], graph.status()["cut_short"]) == ("crbm-prtw", [])


def test_the_heartbeat_keeps_the_lock_for_longer_than_its_lease(graph, connection):
    with ThreadPoolExecutor() as pool, exclusive(graph._database, graph._home, "fit") as lock:
        waiting = pool.submit(graph.cluster)
        time.sleep(2 * locks.LEASE_SECONDS)
        assert (graph.status()["running"], waiting.done()) == ("fit", False)
        lock.check()
    assert len(waiting.result()) == len(OLD.user_ids)


def test_a_dead_holders_lock_is_free_at_once_in_its_home_and_within_a_minute_elsewhere(graph, connection, tmp_path):
    fit = frozen(connection, BEFORE_SAVING, "fit", "baseline")
    cypher(graph, "MATCH (l:Trustgraph {key: 'lock'}) SET l.expires = timestamp() + 3600000")
    assert graph.status()["running"] == "fit"
    fit.process.kill()
    assert fit.outcome() == "killed"
    assert (graph.status()["running"], graph.status()["cut_short"]) == (None, ["fit"])
    frozen(connection, BEFORE_SAVING, "fit", "baseline").process.kill()
    with tg.connect(home=tmp_path / "elsewhere") as elsewhere:
        elsewhere.fit("baseline")
    assert graph.status()["cut_short"] == []


def test_the_lease_and_an_edit_both_end_within_a_minute():
    assert 4 * locks.HEARTBEAT_SECONDS < locks.LEASE_SECONDS < 60
    assert EDIT_SECONDS < 60


def test_a_write_that_arrives_after_a_later_one_is_refused(graph, connection):
    with exclusive(graph._database, graph._home, "fit") as lock:
        lock.change_state({"strength": 0.25})
        lock.change_state({"strength": 0.5})
        lock._steps = iter([1])
        with pytest.raises(LockLostError):
            lock.change_state({"strength": 0.25})
    assert read_state(graph._database).strength == 0.5


def test_a_new_holder_sees_the_last_ones_state_though_reads_lag(graph, connection, monkeypatch):
    """As they may on a cluster, whose followers answer reads."""
    lagging, read = graph._database.read("read_state"), Database.read
    graph.fit("moletrust")
    with monkeypatch.context() as patch:
        patch.setattr(
            Database,
            "read",
            lambda self, name, /, **given: lagging if name == "read_state" else read(self, name, **given),
        )
        graph.fit("user-cf")
        graph.status()
    assert [*graph.status()["models"]] == ["baseline", "moletrust", "user-cf"]
    assert graph.predict("u1", "i1", model="moletrust").rating


def test_an_old_state_never_prunes_a_newer_model_or_backup(graph, connection, monkeypatch):
    earlier = read_state(graph._database)
    graph.fit("moletrust")
    with interrupted(monkeypatch, "delete_edges"):
        graph.load(NEW, replace=True)
    before = everything(graph)
    graph._repository.prune(earlier, earlier.token)
    assert everything(graph) == before
    assert Path(graph.status()["backup"]).exists()


def test_an_edit_during_the_backup_is_in_the_backup_or_comes_after_the_replacement(graph, connection):
    replace = frozen(connection, "change_state begin_load nothing", "load", NEW, replace=True)
    graph.rate("late", "i1", 5)  # it waits for the lease, and so ends the replacement before anything is deleted
    assert isinstance(replace.outcome(), LockLostError)
    assert (graph.status()["ratings"], graph.status()["cut_short"]) == (len(OLD.ratings) + 1, [])


def test_half_a_replacement_is_never_added_to_and_its_backup_is_kept(graph, connection, monkeypatch):
    for _ in range(2):
        with interrupted(monkeypatch, "delete_nodes"):
            graph.load(NEW, replace=True)
        assert "was cut short. Run it again" in run("status").stdout
        assert tables(tg.Dataset.read(**export_files(graph.status()["backup"]))) == tables(OLD)
    assert "--yes" in run("load", "--seen", "-", "--replace", stdin="user,item\na,b\n", fails=True).stderr
    for refused in (graph.dataset, graph.fit, lambda: graph.load(NEW), lambda: graph.rate("a", "b", 3)):
        with pytest.raises(StoreError, match="cut short"):
            refused()
    graph.load(NEW, replace=True)
    assert (graph.status()["cut_short"], everything(graph)[2]) == ([], {})


def test_a_whole_read_never_mixes_the_data_from_before_and_after_a_replacement(graph, connection, monkeypatch):
    read, pending = Database.read, []

    def replacing(self, names, /, **parameters):
        if "their_rows" in names and pending:
            graph.load(pending.pop(), replace=True)
        return read(self, names, **parameters)

    monkeypatch.setattr(Database, "read", replacing)
    pending.append(NEW)
    assert tables(graph.dataset()) == tables(NEW)
    graph.fit("baseline")
    lists = graph.recommend_all()
    monkeypatch.setattr(
        "trustgraph.service.live_lists.LiveLists.users", lambda self: pending.append(OLD) or ["new", "other"]
    )
    with pytest.raises(StoreError, match="began while the lists"):
        pd.concat(lists)
