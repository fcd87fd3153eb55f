"""The access token of each page, stored so that its address survives a restart."""

import os
import secrets
from pathlib import Path

import platformdirs

from steadybrush.common.errors import OutputError, format_error

MIN_TOKEN_LENGTH = 16
_OWNER_ONLY = 0o600
_LOCK_TIMEOUT_SECONDS = 5


def create_token() -> str:
    return secrets.token_urlsafe(24)


def load_token(page_name: str) -> str:
    """Return the user's token for a page. One that is missing or was exposed is replaced."""
    directory = os.environ.get("STEADYBRUSH_STATE") or platformdirs.user_state_dir("steadybrush")
    path = Path(directory, f"{page_name}.token")
    try:
        if len(token := _read_private_file(path)) >= MIN_TOKEN_LENGTH:
            return token
        # Imported on demand, to save start-up time.
        import filelock

        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with filelock.FileLock(path.with_suffix(".lock"), _LOCK_TIMEOUT_SECONDS, _OWNER_ONLY):
            if len(token := _read_private_file(path)) < MIN_TOKEN_LENGTH:
                path.unlink(missing_ok=True)
                path.touch(_OWNER_ONLY, exist_ok=False)
                path.write_text(token := create_token())
    except OSError as error:
        raise OutputError(
            f"cannot store the page's token in {path.parent}: {format_error(error)}; "
            "set STEADYBRUSH_STATE to a private directory, or give a `token`"
        ) from error
    return token


def _read_private_file(path: Path) -> str:
    """Return an empty string if the file is missing, or if another user has access to it."""
    if not path.exists():
        return ""
    # On Windows, the access control list of the user's profile protects the file.
    status = path.stat()
    if os.name == "posix" and (status.st_uid != os.geteuid() or status.st_mode & 0o077):
        return ""
    return path.read_text("ascii", errors="ignore").strip()
