"""Mapped npz files: the same arrays as numpy's, shared between processes, with damage still found."""

import os
import subprocess
import sys
import time
from zipfile import BadZipFile

import numpy as np
import psutil
import pytest

from trustgraph._util import npz
from trustgraph._util.atomic import atomic_write
from trustgraph._util.npz import map_npz, write_npz

ARRAYS = {
    "scalar": np.array(1.5),
    "empty": np.zeros((0, 3), np.int32),
    "bytes/of Zoë": np.arange(77, dtype=np.uint8),
    "fortran": np.asfortranarray(np.arange(12.0).reshape(3, 4)),
    "strided": np.arange(20)[::3],
}


def write(path, arrays):
    with atomic_write(path) as (file,):
        write_npz(file, arrays)
    return path


def assert_same(found):
    assert list(found) == list(ARRAYS)
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(found[name], array, strict=True)
        assert found[name].flags.writeable and found[name].flags.aligned


def test_numpy_reads_what_is_written_and_each_array_is_aligned(tmp_path):
    path = write(tmp_path / "a.npz", ARRAYS)
    with np.load(path) as archive:
        assert_same(dict(archive))
    assert_same(mapped := map_npz(path))
    assert not any(array.ctypes.data % 64 for array in mapped.values() if array.size)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_what_numpy_wrote_opens(tmp_path, save):
    save(tmp_path / "a.npz", **ARRAYS)
    assert_same(map_npz(tmp_path / "a.npz"))


def test_a_changed_byte_is_found(tmp_path):
    path = write(tmp_path / "a.npz", ARRAYS)
    path.write_bytes(path.read_bytes().replace(bytes(range(60, 70)), bytes(10)))
    with pytest.raises(BadZipFile, match="CRC"):
        map_npz(path)


def test_arrays_outlive_their_file_and_never_change_it(tmp_path):
    path = write(tmp_path / "a.npz", ARRAYS)
    map_npz(path)["strided"][:] = 0
    mapped = map_npz(path)
    write(path, {"other": np.ones(3)}).unlink()
    assert_same(mapped)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux reports PSS")
def test_two_processes_share_one_copy(tmp_path):
    path = write(tmp_path / "a.npz", {"ones": np.ones(2**20)})
    code = f"from trustgraph._util.npz import *; held = map_npz(Path({str(path)!r})); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        assert (held := map_npz(path)["ones"]).all()
        (mapping,) = (each for each in psutil.Process().memory_maps() if each.path == str(path))
        other.communicate(b"\n")
    assert mapping.pss == pytest.approx(held.nbytes / 2, rel=0.02)


def test_a_noted_check_is_skipped_until_the_file_is_written_to_or_a_day_has_passed(tmp_path, monkeypatch):
    def checks(later):
        summed.clear()
        monkeypatch.setattr(npz.time, "time", lambda: started + later)
        assert_same(map_npz(path, tmp_path / "note"))
        return bool(summed)

    path, summed, crc32, started = write(tmp_path / "a.npz", ARRAYS), [], npz.zlib.crc32, time.time()
    monkeypatch.setattr(npz.zlib, "crc32", lambda data: summed.append(1) or crc32(data))
    assert checks(5) and checks(5)  # it is small
    monkeypatch.setattr(npz, "ALWAYS_CHECKED", 0)
    assert [checks(later) for later in (5, 6, 6 + npz.CHECK_LASTS, 7 + npz.CHECK_LASTS)] == [True, False, True, False]
    before = path.stat()
    time.sleep(0.02)  # a tick of the file system's clock
    path.write_bytes(path.read_bytes().replace(bytes(range(60, 70)), bytes(10)))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(BadZipFile, match="CRC"):
        checks(8 + npz.CHECK_LASTS)
