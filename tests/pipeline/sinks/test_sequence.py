"""An image sequence is replaced completely or not at all."""

import errno
import os
import signal
import sys
from itertools import count
from pathlib import Path

import pytest

from steadybrush import Excerpt, SteadybrushError, stylize

OLD_FRAMES = {f"{number:03}.png": b"old" for number in range(1, 21)}
NEW_NAMES = {f"{number:03}.png" for number in range(1, 6)}


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.is_file()}


def call_before(monkeypatch, function_name, call_index, action):
    """Run `action` before one call of a function of `os`."""
    function, indices = getattr(os, function_name), count()

    def wrapper(*arguments):
        if next(indices) == call_index:
            action()
        return function(*arguments)

    monkeypatch.setattr(os, function_name, wrapper)


@pytest.fixture
def directory(tmp_path):
    (tmp_path / "out").mkdir()
    for name, content in OLD_FRAMES.items():
        (tmp_path / "out" / name).write_bytes(content)
    return tmp_path / "out"


@pytest.fixture
def write_five_frames(clip, identity_style, directory):
    def write(**options):
        options = {"overwrite": True, "excerpt": Excerpt(end_seconds=0.2), **options}
        stylize(clip, directory / "%03d.png", style=identity_style, **options)

    return write


def assert_holds_new_sequence(directory):
    assert set(os.listdir(directory)) == NEW_NAMES
    assert b"old" not in read_directory(directory).values()


def test_stale_frames_are_removed_and_other_files_stay(write_five_frames, directory):
    other_names = {"7.png", "00007.png", "007.jpg", "007-fixed.png", "a007.png", "notes.txt"}
    for name in other_names:
        (directory / name).write_text(name)
    write_five_frames()
    for name in other_names:
        assert (directory / name).read_text() == name
        (directory / name).unlink()
    assert_holds_new_sequence(directory)


def test_old_frames_stay_without_overwrite(write_five_frames, directory):
    with pytest.raises(SteadybrushError, match="`overwrite=True`"):
        write_five_frames(overwrite=False)
    assert read_directory(directory) == OLD_FRAMES


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")
def test_replaced_frame_keeps_its_mode(write_five_frames, directory):
    (directory / "002.png").chmod(0o600)
    write_five_frames()
    assert (directory / "002.png").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("function_name", ["rename", "link"])
def test_signal_during_publishing_leaves_new_sequence(
    write_five_frames, directory, monkeypatch, request, number, function_name
):
    previous_handler = signal.signal(number, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(number, previous_handler))
    call_before(monkeypatch, function_name, 2, lambda: signal.raise_signal(number))
    with pytest.raises(KeyboardInterrupt):
        write_five_frames()
    assert_holds_new_sequence(directory)


@pytest.mark.parametrize("function_name", ["rename", "link"])
def test_failed_publishing_restores_old_sequence_and_keeps_new_one(
    write_five_frames, directory, monkeypatch, function_name
):
    def fail():
        raise FileExistsError(errno.EEXIST, "File exists")

    call_before(monkeypatch, function_name, 3, fail)
    with pytest.raises(SteadybrushError, match="kept as") as caught:
        write_five_frames()
    kept_directory = Path(str(caught.value).rpartition("kept as ")[2])
    assert_holds_new_sequence(kept_directory)
    assert set(os.listdir(directory)) == {*OLD_FRAMES, kept_directory.name}
    assert read_directory(directory) == OLD_FRAMES


def test_second_publisher_is_refused(write_five_frames, directory, monkeypatch):
    def publish_concurrently():
        with pytest.raises(SteadybrushError, match="another process is replacing it"):
            write_five_frames(excerpt=Excerpt())

    call_before(monkeypatch, "link", 2, publish_concurrently)
    write_five_frames()
    assert set(read_directory(directory)) == NEW_NAMES
    assert len(list(directory.glob("frames-recovered-*/*.png"))) == 12


def test_frames_that_appear_during_the_job_stay_without_overwrite(write_five_frames, directory):
    for path in directory.iterdir():
        path.unlink()
    with pytest.raises(SteadybrushError, match="already exists"):
        write_five_frames(
            overwrite=False, on_frame=lambda *_: (directory / "009.png").write_bytes(b"other")
        )
    assert read_directory(directory) == {"009.png": b"other"}
