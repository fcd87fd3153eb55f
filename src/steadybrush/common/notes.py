"""Notes: one-line messages about what a job converted, dropped or fell back to."""

from collections.abc import Callable

type NoteCallback = Callable[[str], None]


def discard_note(note: str) -> None:
    """The default `on_note` callback."""
