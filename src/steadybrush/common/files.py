"""Path checks and atomic writes, so that a job neither destroys a file nor leaves a partial one."""

import glob
import os
import secrets
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from steadybrush.common.errors import InputError, OutputError, PublishError, format_error
from steadybrush.common.renaming import copy_attributes, rename_exclusively
from steadybrush.common.urls import is_url

type StrPath = str | os.PathLike[str]


def check_input(path: Path) -> None:
    """Raise InputError unless `path` is a readable, non-empty regular file."""
    try:
        status = path.stat()
        # Checked first: opening a FIFO or a device can block forever.
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path} is a directory, a pipe or a device; name a regular file")
        path.open("rb").close()
    except FileNotFoundError:
        if is_url(path):
            raise InputError(f"{path} is a URL; download it and name the file") from None
        raise InputError(f"{path} does not exist; check the path") from None
    except OSError as error:
        raise InputError(
            f"cannot read {path}: {format_error(error)}; name a readable file"
        ) from error
    if not status.st_size:
        raise InputError(f"{path} is empty; copy or record it again")


def check_output(path: Path, *, inputs: Iterable[Path] = (), overwrite: bool) -> None:
    """Raise OutputError if `path` is one of `inputs`, or exists while `overwrite` is false."""
    refuse_url_output(path)
    # Resolve first: missing/../clip.mp4 starts to exist once its directory has been created.
    target = Path(os.path.realpath(path))
    if not os.path.exists(target):
        return
    if any(source.exists() and target.samefile(source) for source in inputs):
        raise OutputError(f"{path} is an input and is never overwritten; choose another output")
    if not target.is_file():
        raise OutputError(f"{path} is a directory or a device; name a file to write")
    if not overwrite:
        raise OutputError(f"{path} already exists; pass `overwrite=True` or choose another name")


def refuse_url_output(path: Path) -> None:
    """As a path, a URL would create directories named after its scheme and its password."""
    if is_url(path):
        raise OutputError(f"cannot write to {path}, which is a URL; name a local path")


def check_writable(directory: Path) -> None:
    """Raise OutputError before a job starts if it could not write to `directory`."""
    with open_staging_directory(directory):
        pass


@contextmanager
def open_staging_directory(parent: Path, name: str | None = None) -> Iterator[Path]:
    """Create a hidden directory in `parent`, and remove it on exit. A rename out of it is atomic.

    With `name`, it replaces whatever a killed process left under that name.
    """
    refuse_url_output(parent)
    directory = parent / (name or f".steadybrush-{secrets.token_hex(6)}.partial")
    holds_result = False
    try:
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        yield directory
    except PublishError:
        holds_result = directory.is_dir() and any(directory.iterdir())
        raise
    except OSError as error:
        raise OutputError(
            f"cannot write in {parent}: {format_error(error)}; "
            "free some space or choose another directory"
        ) from error
    finally:
        if not holds_result:
            shutil.rmtree(directory, ignore_errors=True)


def flush_file(path: Path) -> None:
    """A network file system may report a full disk only now."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def publish_file(temporary_path: Path, path: Path, *, overwrite: bool) -> None:
    """Flush a complete file to disk and rename it to `path`, or to the target of that symlink.

    Without `overwrite`, only one of several concurrent callers succeeds. If the rename fails, the
    file is kept under another name, which the PublishError gives.
    """
    flush_file(temporary_path)
    target = _resolve_symlink(path)
    with keep_result_on_error(temporary_path, path), ExitStack() as stack:
        if target != path and temporary_path.stat().st_dev != target.parent.stat().st_dev:
            directory = stack.enter_context(open_staging_directory(target.parent))
            temporary_path = Path(shutil.copy2(temporary_path, directory))
            flush_file(temporary_path)
        if overwrite:
            copy_attributes(target, temporary_path)
            temporary_path.replace(target)
        else:
            rename_exclusively(temporary_path, target)


@contextmanager
def keep_result_on_error(temporary_path: Path, path: Path) -> Iterator[None]:
    """If the block cannot publish `temporary_path` as `path`, move it beside `path` instead."""
    try:
        yield
    except (OSError, OutputError) as error:
        # The stem is shortened because the name may already have the maximum length.
        stem, suffix = temporary_path.stem[:50], temporary_path.suffix
        kept_path = path.with_name(f"{stem}-recovered-{secrets.token_hex(4)}{suffix}")
        try:
            temporary_path.rename(kept_path)
        except OSError:
            kept_path = temporary_path
        if isinstance(error, FileExistsError):
            cause = f"{path} already exists: another process created it"
        elif isinstance(error, PermissionError):
            cause = f"cannot write {path}, which is protected or open in another program"
        else:
            cause = f"cannot write {path}: {format_error(error)}"
        raise PublishError(f"{cause}; the result was kept as {kept_path}") from error


@contextmanager
def write_atomically(path: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield a temporary path, which is renamed to `path` only if the block succeeds.

    The block must raise on a short write. Pillow does not for JPEG or TIFF, and torch raises no
    OSError, so serialize with those in memory and call `write_bytes`.
    """
    with open_staging_directory(_resolve_symlink(path).parent) as directory:
        temporary_path = directory / path.name
        yield temporary_path
        publish_file(temporary_path, path, overwrite=overwrite)


def _resolve_symlink(path: Path) -> Path:
    return Path(os.path.realpath(path)) if os.path.islink(path) else path


def is_directory_or_glob(path: Path) -> bool:
    """An existing file is never a glob, whatever characters its name contains."""
    if os.path.exists(path):
        return os.path.isdir(path)
    return "*" in str(path) or bool(glob.glob(str(path)))


def list_glob_files(pattern: Path, root: Path) -> list[Path]:
    """Return the files that match `pattern`, and those below the directories that do.

    `root` is the part of `pattern` before its first wildcard.
    """
    if "**" not in pattern.parts:
        matches = map(Path, sorted(glob.glob(str(pattern))))
        return [file for match in matches for file in list_visible_files(match)]
    # The glob module would follow a loop of symbolic links.
    return [
        file
        for file in list_visible_files(root)
        if any(path.full_match(pattern) for path in (file, *file.parents))
    ]


def list_visible_files(path: Path) -> list[Path]:
    """Return the non-hidden files below a directory, sorted by name, or `path` if it is a file.

    Symbolic links are followed, but each directory is listed once, so a loop ends.
    """
    if not path.is_dir():
        return [path]
    files: list[Path] = []
    visited: set[str] = set()
    for directory, directory_names, file_names in path.walk(follow_symlinks=True):
        if (real_path := os.path.realpath(directory)) in visited:
            directory_names.clear()
            continue
        visited.add(real_path)
        directory_names[:] = sorted(name for name in directory_names if not name.startswith("."))
        files += (directory / name for name in file_names if not name.startswith("."))
    return sorted(file for file in files if file.is_file())
