"""The on-disk cache of compiled models and engines.

A runtime trusts an entry as it trusts code, and other users may be able to write to the
directory. So only a file that this user wrote, for the same key, is restored.
"""

import hashlib
import os
import stat
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs

_MAX_ENTRY_COUNT = 64
_DIGEST_BYTES = hashlib.sha256().digest_size


def restore_or_build[Compiled](
    key: list[object],
    *,
    build: Callable[[], tuple[Compiled, bytes]],
    restore: Callable[[bytes], Compiled],
) -> Compiled:
    """Restore the entry for `key`. If it is missing or `restore` fails, build and store it."""
    digest = hashlib.sha256()
    for part in key:
        digest.update(part if isinstance(part, bytes) else repr(part).encode())
    path = _get_directory() / f"{digest.hexdigest()}.compiled"
    with suppress(Exception):  # Each runtime has its own exception classes.
        return restore(_read_entry(path))
    compiled, content = build()
    # On a read-only or full disk, the model is compiled again at the next start.
    with suppress(OSError):
        _write_entry(path, content)
        entry_paths = sorted(path.parent.glob("*.compiled*"), key=os.path.getmtime)
        for stale_path in entry_paths[:-_MAX_ENTRY_COUNT]:
            stale_path.unlink()
    return compiled


def _get_directory() -> Path:
    return Path(os.environ.get("STEADYBRUSH_CACHE") or platformdirs.user_cache_dir("steadybrush"))


def _read_entry(path: Path) -> bytes:
    with open(path, "rb", opener=_open_private_file) as file:
        checksum, content = file.read(_DIGEST_BYTES), file.read()
    # A runtime may crash on a corrupt file instead of rejecting it.
    if checksum != _compute_checksum(path, content):
        raise ValueError(f"the checksum of {path} does not match")
    # Eviction goes by modification time.
    with suppress(OSError):
        os.utime(path)
    return content


def _open_private_file(path: str, flags: int) -> int:
    if sys.platform == "win32":
        return os.open(path, flags)
    # Opening a FIFO would block.
    descriptor = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
    status = os.fstat(descriptor)
    if status.st_uid != os.geteuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        os.close(descriptor)
        raise PermissionError(f"another user can write to {path}")
    return descriptor


def _write_entry(path: Path, content: bytes) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # This creates the file exclusively and with mode 0600, so it cannot follow a planted link.
    with tempfile.NamedTemporaryFile(
        dir=path.parent, suffix=".compiled.partial", delete_on_close=False
    ) as file:
        file.writelines([_compute_checksum(path, content), content])
        file.close()
        os.replace(file.name, path)


def _compute_checksum(path: Path, content: bytes) -> bytes:
    """It covers the file name, so that an entry is invalid under another key."""
    return hashlib.sha256(path.name.encode() + content).digest()
