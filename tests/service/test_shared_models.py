"""Servers with different homes share models through TRUSTGRAPH_MODELS: a folder, a file URL, or a real S3 server."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fsspec
import pytest

import trustgraph as tg
from tests import s3_server
from tests.communities import dataset
from tests.graphs import run
from tests.service.test_forgetting import holds
from tests.service.test_promotion import SECRET, answer, fitted, statuses
from trustgraph.errors import ModelError, StoreError, TrustgraphError
from trustgraph.models.baseline import Baseline
from trustgraph.service.remote import Remote


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS's `weed` on the PATH")
    with pytest.MonkeyPatch.context() as patch:
        settings = {"EC2_METADATA_DISABLED": "true", "DEFAULT_REGION": "us-east-1", "MAX_ATTEMPTS": "1"}
        settings |= {"ACCESS_KEY_ID": s3_server.KEY, "SECRET_ACCESS_KEY": s3_server.SECRET}
        for name, value in settings.items():
            patch.setenv(f"AWS_{name}", value)
        with s3_server.running(tmp_path_factory.mktemp("s3")) as client:
            for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"):
                patch.setenv(name, client.endpoint_url)
            yield client


@pytest.fixture(params=["folder", "file", "s3"])
def location(request, tmp_path):
    if request.param == "s3":
        request.getfixturevalue("s3")
        return f"s3://{s3_server.BUCKET}/{tmp_path.name}"
    return f"{'file://' * (request.param == 'file')}{tmp_path / 'shared'}"


def stored(location):
    """The file system, and each model's arrays in it."""
    store, root = fsspec.url_to_fs(location, use_listings_cache=False)
    return store, [path for path in store.find(root) if path.endswith("arrays.npz")]


def test_servers_share_fits_promotions_and_erasures(club, location, tmp_path, monkeypatch):
    monkeypatch.setenv("TRUSTGRAPH_MODELS", location)
    club.rate(SECRET, "last-orbit", 1)
    with tg.connect(home=tmp_path / "one") as one, tg.connect(home=tmp_path / "two") as two:
        first = fitted(one)
        assert answer(two) == answer(one)
        club.forget(SECRET)
        fitted(two, item_shrinkage=500)
        before = answer(one)
        assert (one.rollback(), answer(two)) == (first, answer(one)) and answer(two) != before
        store, files = stored(location)
        assert len(files) == 2 and not any(SECRET.encode() in store.cat_file(path) for path in files)
        assert not holds(tmp_path, SECRET)
        one.load(dataset([("x", "y", 3)]), replace=True)
        assert two.models().empty and not stored(location)[1] and not list(tmp_path.rglob("*.npz"))


def test_a_fit_from_before_the_location_was_set_still_answers_and_is_then_shared(club, location, tmp_path):
    label, expected = fitted(club), answer(club)
    with tg.connect(models=location) as one, tg.connect(home=tmp_path / "two", models=location) as two:
        assert answer(one) == expected
        with pytest.raises(ModelError, match=f"models promote {label}"):
            answer(two)
        one.promote(label)
        assert answer(two) == expected


def test_damage_in_the_store_is_refused_though_this_home_has_a_good_copy(club, location):
    with tg.connect(models=location) as graph:
        label = fitted(graph, promote=False)
        store, (path,) = stored(location)
        store.pipe_file(path, store.cat_file(path).replace(b"pia2", b"pia9"))
        with pytest.raises(ModelError, match="damaged"):
            graph.promote(label)
        assert statuses(graph) == {label: "candidate"}


def test_a_home_fetches_once_into_a_private_copy_and_again_if_that_is_damaged(club, tmp_path, monkeypatch):
    def ask(_):
        with tg.connect(home=tmp_path / "two", models=url) as graph:
            return answer(graph)

    url, download, fetches = (tmp_path / "shared").as_uri(), Remote.download, []
    monkeypatch.setattr(Remote, "download", lambda *given: fetches.append(1) or download(*given))
    with tg.connect(models=url) as graph, ThreadPoolExecutor(4) as pool:
        fitted(graph)
        assert {*pool.map(ask, range(4))} == {answer(graph)} and len(fetches) == 1
        (copy,) = (tmp_path / "two").rglob("*.npz")
        assert not any(path.stat().st_mode & 0o077 for path in (copy, copy.parent))
        copy.write_bytes(b"")
        assert ask(0) == answer(graph) and len(fetches) == 2


@pytest.mark.parametrize("fault", ["credentials", "bucket", "unreachable"])
def test_a_store_that_fails_is_named_before_any_fitting_and_nothing_is_lost(club, s3, monkeypatch, tmp_path, fault):
    url = f"s3://{s3_server.BUCKET}/{tmp_path.name}"
    with tg.connect(models=url) as graph:
        label, expected = fitted(graph), answer(graph)
    monkeypatch.setenv("TRUSTGRAPH_MODELS", "s3://mistyped/models" if fault == "bucket" else url)
    if fault == "credentials":
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
    elif fault == "unreachable":
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{s3_server.free_ports(1)[0]}")
    monkeypatch.setattr(Baseline, "learn", lambda *_: pytest.fail("The fit began."))
    said = run("fit", "--model", "baseline", fails=True).stderr
    assert {"credentials": "credentials", "bucket": "no bucket", "unreachable": "connect"}[fault] in said
    assert "TRUSTGRAPH_MODELS" in said and "-secret" not in said and not s3.exists("mistyped")
    with tg.connect() as graph:
        assert (statuses(graph), graph.status()["cut_short"], answer(graph)) == ({label: "answers"}, [], expected)


def test_a_folder_that_cannot_be_made_is_named_before_any_fitting(club, monkeypatch):
    monkeypatch.setattr(Baseline, "learn", lambda *_: pytest.fail("The fit began."))
    with tg.connect(models=Path(__file__)) as graph, pytest.raises(TrustgraphError, match="Can't save models"):
        graph.fit("baseline")


def test_a_missing_driver_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    monkeypatch.setattr(sys.modules["fsspec.registry"], "_registry", {})
    monkeypatch.setattr(sys.modules["fsspec.registry"], "registry", {})
    with pytest.raises(StoreError, match="pip install s3fs"):
        Remote("s3://models")._reaching("read").__enter__()


@pytest.mark.parametrize("url", ["unknown://me:hunter/2@place/models", "unknown://place/models?signature=hunter2"])
def test_no_error_shows_a_secret_in_the_url(url):
    with pytest.raises(StoreError, match="place/models") as raised:
        Remote(url).probe("folder")
    assert "hunter" not in str(raised.value) and raised.value.__cause__ is None
