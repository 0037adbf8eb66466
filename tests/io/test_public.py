import gzip
import hashlib
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest
from scipy.io import savemat

from tests.files import rows, written
from trustgraph.data.dataset import Dataset
from trustgraph.data.options import ReadOptions
from trustgraph.errors import InputError
from trustgraph.io import public

COUNTS = {  # users, items, ratings, trust edges
    "advogato": (5_155, 0, 0, 47_135),
    "bitcoin-otc": (5_881, 0, 0, 35_592),
    "ciao": (7_375, 105_096, 282_619, 111_781),
    "ciaodvd": (19_533, 16_121, 72_345, 40_133),
    "epinions": (49_289, 139_738, 664_824, 487_002),
    "filmtrust": (1_642, 2_071, 35_494, 1_853),
}
EDGES = [("1", "2", 1.0), ("2", "3", 1.0)]


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A web server for `tmp_path`, which publishes the set "tiny" at its second address."""
    served = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
    urls = [f"http://127.0.0.1:{served.server_port}/{name}" for name in ("gone.zip", "edges.txt.gz")]
    file = public.PublicFile("edges.txt", urls, "truster,trustee", 2, hashlib.sha256(b"1\n2\n2\n3\n").hexdigest())
    tiny = public.PublicSet("tiny", "its makers", "its page", {"trust": file}, ReadOptions(header=False))
    monkeypatch.setattr(public, "public_set", lambda name: tiny)
    monkeypatch.setattr(public, "user_cache_dir", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    written(tmp_path, "edges.txt.gz", gzip.compress(b"1 2\r\n2 3"))
    yield served
    served.shutdown()
    served.server_close()


def test_a_set_is_downloaded_once_and_credited(server, tmp_path):
    assert rows(public.read_public("tiny").trust) == EDGES
    (tmp_path / "edges.txt.gz").unlink()
    assert "its makers" in public.read_public("tiny").notes[-1]


@pytest.mark.parametrize(("content", "cause"), [("1 2\n", "has 1 rows"), ("1 2\n2 4\n", "rows that differ")])
def test_a_wrong_download_is_not_kept(server, tmp_path, content, cause):
    written(tmp_path, "edges.txt.gz", content)
    with pytest.raises(InputError, match=cause):
        public.read_public("tiny")
    assert not (tmp_path / "cache").exists()


def test_with_no_network_the_message_says_where_to_put_the_files(server, tmp_path):
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match=r"Get edges.txt from its page.*cache.data.tiny.*--from"):
        public.read_public("tiny")
    assert rows(public.read_public("tiny", tmp_path).trust) == EDGES


def test_every_description_opens_and_names_its_missing_files(tmp_path):
    assert public.public_names() == list(COUNTS)
    for name in COUNTS:
        with pytest.raises(InputError, match=f"lacks files of {name}"):
            public.read_public(name, tmp_path)
    with pytest.raises(InputError, match="There are advogato, "):
        public.read_public("netflix", tmp_path)


@pytest.mark.parametrize("name", COUNTS)
def test_the_published_files_load(public_data, name):
    data = public.read_public(name, public_data)
    assert (len(data.user_ids), len(data.item_ids), len(data.ratings), len(data.trust)) == COUNTS[name]


@pytest.mark.parametrize(("name", "categories", "years"), [("ciaodvd", 17, [2000, 2013]), ("ciao", 28, [2000, 2011])])
def test_the_ciao_sets_keep_their_dates_and_categories(public_data, name, categories, years):
    data = public.read_public(name, public_data)
    assert data.ratings["at"].notna().all()
    assert data.ratings["at"].dt.year.agg(["min", "max"]).tolist() == years
    assert (len(data.category_ids), data.items.category.count()) == (categories, len(data.item_ids))


@pytest.mark.parametrize(
    ("variable", "cause"), [("rating", "has 1 rows"), ("other", "matrix of numbers called 'rating'")]
)
def test_a_wrong_matlab_file_is_named(tmp_path, variable, cause):
    savemat(tmp_path / "rating_with_timestamp.mat", {variable: [[1, 2, 3, 4, 5, 10**9]]})
    written(tmp_path, "trustnetwork.mat", "1 2\n")
    with pytest.raises(InputError, match=rf"(?s){cause}.*trustnetwork.mat isn't a MATLAB file"):
        public.read_public("ciao", tmp_path)


def test_published_files_also_load_as_a_users_own(public_data):
    ratings, trust = public_data / "filmtrust/ratings.txt", public_data / "filmtrust/trust.txt"
    own, named = Dataset.read(ratings, trust), public.read_public("filmtrust", public_data / "filmtrust")
    assert own.ratings.equals(named.ratings)
    assert own.trust.equals(named.trust)
    with pytest.raises(InputError, match="swapped"):
        Dataset.read(trust, ratings)
