"""The cache of compiled models."""

import os
import stat
import sys

import pytest

from steadybrush.pipeline.backends import cache

requires_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")


def get_entry(key="a", restore=bytes.decode):
    return cache.restore_or_build([key], build=lambda: ("built", b"restored"), restore=restore)


@pytest.fixture
def entry_path(tmp_path, monkeypatch):
    monkeypatch.setenv("STEADYBRUSH_CACHE", str(tmp_path / "cache"))
    assert [get_entry(), get_entry()] == ["built", "restored"]
    (path,) = (tmp_path / "cache").iterdir()
    return path


def test_corrupt_or_rejected_entry_is_rebuilt(entry_path):
    assert get_entry(restore=int) == "built"
    entry_path.write_bytes(entry_path.read_bytes()[:-1])
    assert [get_entry(), get_entry(), get_entry("b")] == ["built", "restored", "built"]


def test_least_recently_used_entry_is_evicted(entry_path, monkeypatch):
    monkeypatch.setattr(cache, "_MAX_ENTRY_COUNT", 2)
    get_entry("b")
    for path in entry_path.parent.iterdir():
        os.utime(path, (1, 1) if path == entry_path else (2, 2))
    actual = [get_entry(key) for key in "acab"]
    assert actual == ["restored", "built", "restored", "built"]


def test_entry_is_invalid_under_another_key(entry_path):
    get_entry("b")
    (other_path,) = set(entry_path.parent.iterdir()) - {entry_path}
    other_path.replace(entry_path)
    assert get_entry() == "built"


@requires_posix
def test_directory_and_entries_are_private(entry_path):
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (entry_path.parent, entry_path)]
    assert modes == [0o700, 0o600]


@requires_posix
def test_entry_of_another_user_is_ignored(entry_path, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: entry_path.stat().st_uid + 1)
    assert get_entry() == "built"


@requires_posix
@pytest.mark.parametrize("mode", [0o620, 0o602], ids=oct)
def test_entry_that_others_can_write_is_replaced(entry_path, mode):
    entry_path.chmod(mode)
    assert [get_entry(), get_entry()] == ["built", "restored"]


@requires_posix
def test_link_or_fifo_is_replaced(entry_path, tmp_path):
    entry_path.symlink_to(entry_path.replace(tmp_path / "target"))
    assert get_entry() == "built"
    assert not entry_path.is_symlink()
    entry_path.unlink()
    os.mkfifo(entry_path, 0o600)
    assert [get_entry(), get_entry()] == ["built", "restored"]
