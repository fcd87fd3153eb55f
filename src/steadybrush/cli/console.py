"""Console output: messages and progress on standard error, results on standard output."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import PurePath

from steadybrush.cli.flags import translate_parameters
from steadybrush.common.urls import is_url, redact_urls

# The JSON keys whose values are library messages.
_MESSAGE_KEYS = ("error", "notes", "detail")


def escape_control_characters(text: str) -> str:
    """A file name may contain a line break or an escape sequence."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def print_message(message: str) -> None:
    _print_line(_format_message(message))


def _format_message(message: str) -> str:
    return redact_urls(translate_parameters(message))


def _print_line(line: str) -> None:
    try:
        print(escape_control_characters(line), file=sys.stderr)
    except OSError:
        _discard_standard_error()


def _discard_standard_error() -> None:
    """The terminal or pipe has closed, which must not stop a job from closing its outputs."""
    with open(os.devnull, "w") as null:
        os.dup2(null.fileno(), sys.stderr.fileno())


def format_count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def announce_page(address: str, *, open_browser: bool) -> None:
    # Not redacted: the address contains the token that the user needs.
    _print_line(f"open {address} (Ctrl-C stops)")
    # Not for a script, nor over SSH, where a text browser would take over the terminal.
    has_desktop = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    if open_browser and has_desktop and sys.stderr.isatty():
        from steadybrush.web.browser import open_in_browser

        open_in_browser(address)


def print_json(result: object) -> None:
    print(json.dumps(_format_messages(result), default=str))


def _format_messages(value: object, *, is_message: bool = False) -> object:
    if isinstance(value, dict):
        return {
            key: _format_messages(item, is_message=key in _MESSAGE_KEYS)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_format_messages(item, is_message=is_message) for item in value]
    if isinstance(value, PurePath) and is_url(value):
        return redact_urls(str(value))
    return _format_message(value) if is_message and isinstance(value, str) else value


@contextmanager
def open_progress_bar() -> Iterator[Callable[[str, float, float | None], None]]:
    """Yield a callback that takes a label, the work done and the total. It draws only on a TTY."""
    if not sys.stderr.isatty():
        yield lambda label, done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    progress = Progress(console=Console(stderr=True), transient=True, refresh_per_second=4)
    progress.start()
    try:
        task = progress.add_task("starting", total=None)
        yield lambda label, done, total: progress.update(
            task, description=label, completed=done, total=total
        )
    finally:
        try:
            progress.stop()
        except OSError:
            _discard_standard_error()
