"""Give a file a name that may be in use: exclusively, or with the old file's attributes."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path


def rename_exclusively(source: Path, target: Path) -> None:
    """Raise FileExistsError if `target` exists. The test and the creation are one operation."""
    try:
        os.link(source, target)
    except FileExistsError:
        raise
    except OSError:
        # FAT, exFAT and many network shares have no hard links. An empty file reserves the name.
        target.touch(exist_ok=False)
        try:
            source.replace(target)
        finally:
            if source.exists():
                target.unlink()
    else:
        source.unlink()


def copy_attributes(old: Path, new: Path) -> None:
    """Give `new` the owner, mode and extended attributes of `old`, if that exists.

    Each is best effort: only root may change an owner, and FAT stores none of them.
    """
    try:
        old_stat, new_stat = old.stat(), new.stat()
    except FileNotFoundError:
        return
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(new, -1, old_stat.st_gid)
            os.chown(new, old_stat.st_uid, -1)
    with suppress(OSError):
        shutil.copystat(old, new)
    with suppress(OSError):
        os.utime(new, ns=(new_stat.st_atime_ns, new_stat.st_mtime_ns))
