"""Run a study, or count its votes."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from steadybrush.common.errors import InputError
from steadybrush.common.files import StrPath, check_writable
from steadybrush.evaluation.study.preferences import Preference, compute_preferences
from steadybrush.evaluation.study.votes import read_votes


def study(
    folder: StrPath,
    *,
    host: str = "127.0.0.1",
    port: int = 8766,
    token: str | None = None,
    stop: threading.Event | None = None,
    on_page: Callable[[str], None] = lambda address: None,
    on_note: Callable[[str], None] = lambda _: None,
) -> list[Preference]:
    """Serve the study in `folder` until `stop` is set or Ctrl-C, and return the results so far."""
    from steadybrush.evaluation.study.routes import StudyRoutes
    from steadybrush.evaluation.study.trials import find_trials
    from steadybrush.web.server import serve_page

    directory, stop = _check_directory(folder), stop or threading.Event()
    votes, startup_notes = read_votes(directory)
    trials = find_trials(directory, on_note=on_note)
    check_writable(directory)
    for note in startup_notes:
        on_note(note)
    handlers = StudyRoutes(directory, trials, votes, on_note=on_note)
    with (
        serve_page(
            handlers.routes, page="study.html", host=host, port=port, token=token
        ) as address,
        suppress(KeyboardInterrupt),
    ):
        on_page(address)
        # Polled, because Windows does not interrupt a wait on Ctrl-C.
        while not stop.wait(0.2):
            pass
    return study_results(
        directory, on_note=lambda note: None if note in startup_notes else on_note(note)
    )


def study_results(
    folder: StrPath, *, on_note: Callable[[str], None] = lambda _: None
) -> list[Preference]:
    votes, notes = read_votes(_check_directory(folder))
    for note in notes:
        on_note(note)
    return compute_preferences(votes)


def _check_directory(path: StrPath) -> Path:
    if not Path(path).is_dir():
        raise InputError(
            f"{path} is not a directory; name the one that contains the study's videos"
        )
    return Path(path)
