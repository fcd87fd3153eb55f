import errno
import os
import stat
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from steadybrush.common.errors import PublishError
from steadybrush.common.files import publish_file, write_atomically

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux file attributes")


def write_file(path, text, *, overwrite=True):
    with write_atomically(path, overwrite=overwrite) as temporary_path:
        temporary_path.write_text(text)


def get_kept_path(error):
    return Path(str(error).rpartition("kept as ")[2])


def raise_permission_error(*_):
    raise PermissionError(errno.EPERM, "Operation not permitted")


@pytest.fixture
def old_file(tmp_path):
    (tmp_path / "out.mp4").write_text("old")
    return tmp_path / "out.mp4"


@pytest.mark.parametrize("has_hard_links", [True, False])
def test_one_concurrent_writer_succeeds_and_the_others_keep_their_results(
    tmp_path, monkeypatch, has_hard_links
):
    path, barrier = tmp_path / "out.mp4", threading.Barrier(4, timeout=60)
    link = os.link if has_hard_links else raise_permission_error

    def link_simultaneously(*paths):
        barrier.wait()
        link(*paths)

    monkeypatch.setattr("os.link", link_simultaneously)
    with ThreadPoolExecutor(4) as pool:
        futures = {text: pool.submit(write_file, path, text, overwrite=False) for text in "abcd"}
    errors = {text: future.exception() for text, future in futures.items()}
    assert [text for text, error in errors.items() if not error] == [path.read_text()]
    del errors[path.read_text()]
    for text, error in errors.items():
        assert "already exists" in str(error)
        assert get_kept_path(error).read_text() == text
    assert set(tmp_path.iterdir()) == {path, *map(get_kept_path, errors.values())}


def test_reserved_name_is_released_if_rename_fails(tmp_path, monkeypatch):
    monkeypatch.setattr("os.link", raise_permission_error)
    monkeypatch.setattr(Path, "replace", raise_permission_error)
    with pytest.raises(PublishError) as caught:
        write_file(tmp_path / "out.mp4", "new", overwrite=False)
    assert list(tmp_path.iterdir()) == [get_kept_path(caught.value)]


@pytest.mark.parametrize("name", ["out.mp4", "x" * 251 + ".mp4"], ids=["short", "longest"])
def test_result_is_kept_if_target_is_open_in_a_player(tmp_path, monkeypatch, name):
    """Windows refuses to replace such a file."""
    (path := tmp_path / name).write_text("old")
    monkeypatch.setattr(Path, "replace", raise_permission_error)
    with pytest.raises(PublishError, match="open in another program") as caught:
        write_file(path, "new")
    kept_path = get_kept_path(caught.value)
    assert (path.read_text(), kept_path.read_text()) == ("old", "new")
    assert (kept_path.parent, kept_path.suffix) == (tmp_path, ".mp4")


def test_result_stays_in_staging_directory_if_no_rename_succeeds(old_file, monkeypatch):
    monkeypatch.setattr(Path, "replace", raise_permission_error)
    monkeypatch.setattr(Path, "rename", raise_permission_error)
    with pytest.raises(PublishError) as caught:
        write_file(old_file, "new")
    assert get_kept_path(caught.value).read_text() == "new"


@linux_only
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_replacement_keeps_mode_and_has_new_modification_time(old_file, mode):
    old_file.chmod(mode)
    os.utime(old_file, (0, 0))
    write_file(old_file, "new")
    assert (old_file.read_text(), stat.S_IMODE(old_file.stat().st_mode)) == ("new", mode)
    assert old_file.stat().st_mtime > 0


@linux_only
def test_replacement_keeps_owner(old_file):
    if os.geteuid():
        pytest.skip("only root can change an owner")
    os.chown(old_file, 1234, 5678)
    write_file(old_file, "new")
    assert (old_file.stat().st_uid, old_file.stat().st_gid) == (1234, 5678)


@linux_only
def test_replacement_keeps_extended_attributes(old_file):
    try:
        os.setxattr(old_file, "user.xdg.tags", b"approved")
    except OSError:
        pytest.skip("the file system has no extended attributes")
    write_file(old_file, "new")
    assert os.getxattr(old_file, "user.xdg.tags") == b"approved"


@linux_only
@pytest.mark.parametrize("target_exists", [True, False])
def test_symlink_stays_and_its_target_is_written(tmp_path, target_exists):
    (tmp_path / "renders").mkdir()
    link, target = tmp_path / "latest.mp4", tmp_path / "renders" / "v1.mp4"
    link.symlink_to("renders/v1.mp4")
    if target_exists:
        target.write_text("old")
    write_file(link, "new", overwrite=target_exists)
    assert (link.readlink(), target.read_text()) == (Path("renders/v1.mp4"), "new")


@linux_only
def test_symlink_target_may_be_on_another_file_system(tmp_path):
    (temporary_path := tmp_path / "temporary.mp4").write_text("new")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        (target := Path(directory, "v1.mp4")).write_text("old")
        (link := tmp_path / "latest.mp4").symlink_to(target)
        publish_file(temporary_path, link, overwrite=True)
        assert (link.readlink(), target.read_text()) == (target, "new")


def test_other_hard_link_keeps_old_content(old_file, tmp_path):
    (tmp_path / "backup.mp4").hardlink_to(old_file)
    write_file(old_file, "new")
    assert (old_file.read_text(), (tmp_path / "backup.mp4").read_text()) == ("new", "old")
