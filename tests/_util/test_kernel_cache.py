"""Compiled kernels are kept on disk, and none is ever stale."""

import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from trustgraph._util import kernel_cache
from trustgraph._util.compiled import kernel

HELPERS = """
from typing import NamedTuple
import numpy as np
from trustgraph._util.compiled import kernel

OFFSET = 100
SCALE = 1000
TABLE = np.array([10000, 0])
UNUSED = 1

class Pair(NamedTuple):
    first: int
    second: int

@kernel
def inner(x, step=10):
    return x + step

@kernel
def helper(x):
    return inner(x) * 1
"""
KERNELS = """
import helpers
from helpers import OFFSET, TABLE, helper
from trustgraph._util.compiled import kernel

@kernel
def total(pair):
    return helper(pair.first) + OFFSET + helpers.SCALE + sum([TABLE[k] for k in range(2)])
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "trustgraph"


@pytest.fixture
def answer(cache, tmp_path, monkeypatch):
    """Import a kernel afresh, with helpers from the given source, and give its answer and whether it was cached."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "kernels.py").write_text(KERNELS)

    def answer(source=HELPERS, upgrade_to=None):
        (tmp_path / "helpers.py").write_text(source)
        try:
            import helpers
            import kernels

            if upgrade_to:
                (tmp_path / "helpers.py").write_text(upgrade_to)
            return kernels.total(helpers.Pair(first=1, second=2)), bool(kernels.total.stats.cache_hits)
        finally:
            del sys.modules["helpers"], sys.modules["kernels"]

    return answer


def in_another_process(folder):
    program = "import helpers, kernels; "
    program += "print(kernels.total(helpers.Pair(first=1, second=2)), bool(kernels.total.stats.cache_hits))"
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    return subprocess.check_output(
        [sys.executable, "-B", "-c", program], cwd=folder, env=environment, text=True
    ).strip()


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("x + step", "x - step", 11091),
        ("inner(x) * 1", "inner(x) * 2", 11122),
        ("step=10", "step=20", 11121),
        ("OFFSET = 100", "OFFSET = 200", 11211),
        ("SCALE = 1000", "SCALE = 2000", 12111),
        ("[10000, 0]", "[10000, 5]", 11116),
        ("first: int\n    second: int", "second: int\n    first: int", 11111),
    ],
)
def test_a_change_in_another_file_recompiles(answer, old, new, expected):
    assert answer() == (11111, False)
    assert answer(HELPERS.replace(old, new)) == (expected, False)


def test_another_process_finds_it_whatever_else_was_edited(answer, tmp_path):
    answer()
    (tmp_path / "helpers.py").write_text("# a comment\n" + HELPERS.replace("UNUSED = 1", "UNUSED = 2"))
    assert in_another_process(tmp_path) == "11111 True"
    assert not [*tmp_path.rglob("__pycache__")]


def test_a_process_that_outlives_an_upgrade_leaves_no_stale_kernel(answer, tmp_path):
    assert answer(upgrade_to=HELPERS.replace("x + step", "x - step")) == (11111, False)
    assert in_another_process(tmp_path) == "11091 False"


def cached_square():
    @kernel
    def square(x):
        return x * x

    assert square(np.int64(3)) == 9
    return bool(square.stats.cache_hits)


def test_a_damaged_file_is_replaced(cache):
    assert [cached_square(), cached_square()] == [False, True]
    (path,) = cache.iterdir()
    path.write_bytes(path.read_bytes()[:-9])
    assert [cached_square(), cached_square()] == [False, True]


@pytest.mark.parametrize("pattern", [".", "*.kernel"])
def test_nothing_that_others_can_write_is_loaded(cache, pattern):
    cached_square()
    (cache if pattern == "." else next(cache.glob(pattern))).chmod(0o777)
    assert not cached_square()


def test_kernels_run_where_no_cache_can_be_made(cache):
    cache.parent.touch()
    assert [cached_square(), cached_square()] == [False, False]


def test_the_least_recently_used_files_make_way(cache, monkeypatch):
    cache.mkdir(mode=0o755, parents=True)
    for age in (1, 2, 3):
        (cache / f"{age}.kernel").write_bytes(bytes(1_000_000))
        os.utime(cache / f"{age}.kernel", (0, 1000 - age))
    monkeypatch.setattr(kernel_cache, "MAX_BYTES", 1_900_000)
    cached_square()
    assert sorted(path.name[0] for path in cache.iterdir()) == ["1", "s"]
