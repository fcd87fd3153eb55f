"""Keep two processes from writing one output in place."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from steadybrush.common.errors import OutputError, format_error


@contextmanager
def lock_output(path: Path) -> Iterator[None]:
    """Hold an exclusive lock, which the operating system releases if the process is killed."""
    # Imported on demand, to save start-up time.
    import filelock

    target = Path(os.path.realpath(path))
    # A digest, because the name may already have the maximum length.
    digest = hashlib.sha256(os.fsencode(target.name.casefold())).hexdigest()[:16]
    lock_path = target.with_name(f".steadybrush-{digest}.lock")
    lock = filelock.FileLock(lock_path, blocking=False, thread_local=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise OutputError(
            f"another run is writing {path}; wait for it or choose another output"
        ) from None
    except OSError as error:
        raise OutputError(
            f"cannot write in {path.parent}: {format_error(error)}; choose another directory"
        ) from error
    try:
        yield
    finally:
        # On Windows, where an open file cannot be deleted, `release` deletes it.
        with suppress(OSError):
            lock_path.unlink()
        lock.release()
