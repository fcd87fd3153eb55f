"""Find the trials in a study directory: DIRECTORY/STYLE/METHOD/CLIP.mp4."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import get_args

from steadybrush.common.errors import InputError
from steadybrush.common.notes import NoteCallback
from steadybrush.evaluation.study.videos import BROWSER_SUFFIXES, Video, probe_video
from steadybrush.evaluation.study.votes import Task, TrialKey
from steadybrush.pipeline.media.formats import IMAGE_SUFFIXES
from steadybrush.pipeline.sources.files import read_first_frame

_LAYOUT_REMEDY = "use the layout STYLE/painting.jpg and STYLE/METHOD/CLIP.mp4"
# Some tools drop the first or last frame.
_DURATION_TOLERANCE_SECONDS = 0.1
_PROBE_THREAD_COUNT = 4


@dataclass(frozen=True)
class Trial:
    task: Task
    style: str
    clip: str
    methods: tuple[str, str]
    """Sorted by name."""
    videos: tuple[Path, Path]
    painting: Path
    still_seconds: float
    """The time of the frame that a quality trial shows. It is the same for every method."""

    @property
    def key(self) -> TrialKey:
        return (self.task, self.style, self.clip, *self.methods)


def compute_digest(*parts: str) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def find_trials(directory: Path, *, on_note: NoteCallback) -> list[Trial]:
    """Return stability trials first, as in the paper. The shuffle within a task is constant.

    `on_note` gets every file that is missing or unusable, and each style's counts.
    """
    trials: list[Trial] = []
    for style_directory in filter(_is_style_directory, _list_entries(directory, "*/")):
        style_trials = list(_find_style_trials(style_directory, on_note))
        on_note(f"{style_directory.name}: {_format_counts(style_trials)}")
        trials += style_trials
    if not trials:
        raise InputError(f"{directory} has no clip stylized by two methods; {_LAYOUT_REMEDY}")
    return sorted(trials, key=lambda trial: (trial.task != "stability", compute_digest(*trial.key)))


def _list_entries(directory: Path, pattern: str) -> list[Path]:
    return sorted(path for path in directory.glob(pattern) if not path.name.startswith("."))


def _list_images(directory: Path) -> list[Path]:
    return [path for path in _list_entries(directory, "*") if path.suffix.lower() in IMAGE_SUFFIXES]


def _is_style_directory(directory: Path) -> bool:
    """Whether `directory` contains a painting or a method's video. Others are not reported."""
    return any(path.stem.lower() == "painting" for path in _list_images(directory)) or any(
        path.suffix.lower() in BROWSER_SUFFIXES for path in _list_entries(directory, "*/*")
    )


def _find_style_trials(directory: Path, on_note: NoteCallback) -> Iterator[Trial]:
    style, painting = directory.name, _select_painting(directory, on_note)
    for clip, videos in _find_videos(directory, on_note).items():
        videos = _drop_duration_outliers(videos, on_note)
        if len(videos) == 1:
            on_note(f"skipped: {next(iter(videos.values())).path} has no other method to compare")
        if len(videos) < 2:
            continue
        # Pseudorandom, within the first three quarters of the clip.
        fraction = int(compute_digest(style, clip), 16) % 75 / 100
        still_seconds = fraction * min(video.last_frame_seconds for video in videos.values())
        for first, second in combinations(sorted(videos), 2):
            paths = (videos[first].path, videos[second].path)
            for task in get_args(Task):
                yield Trial(task, style, clip, (first, second), paths, painting, still_seconds)


def _select_painting(directory: Path, on_note: NoteCallback) -> Path:
    """Prefer painting.jpg, then painting.*, then the only image."""
    images = _list_images(directory)
    named_images = [path for path in images if path.stem.lower() == "painting"]
    candidates = [path for path in images if path.name == "painting.jpg"] or named_images or images
    if not candidates:
        raise InputError(f"{directory} has no image of its painting; {_LAYOUT_REMEDY}")
    if len(candidates) > 1:
        names = ", ".join(path.name for path in candidates)
        raise InputError(f"{directory} has several images ({names}); name one painting.jpg")
    (painting,) = candidates
    read_first_frame(painting)  # Raises InputError if the image is damaged.
    if not named_images:
        on_note(f"using {painting} as the painting")
    return painting


def _find_videos(directory: Path, on_note: NoteCallback) -> dict[str, dict[str, Video]]:
    """Return the playable videos of one style, by clip and then by method."""
    method_directories = _list_entries(directory, "*/")
    paths = [
        path
        for method_directory in method_directories
        for path in _list_entries(method_directory, "*")
        if path.is_file()
    ]
    videos: dict[str, dict[str, Video]] = defaultdict(dict)
    with ThreadPoolExecutor(_PROBE_THREAD_COUNT) as executor:
        for result in executor.map(_try_probe_video, paths):
            if isinstance(result, InputError):
                on_note(f"skipped: {result}")
                continue
            selected = videos[result.path.stem].setdefault(result.path.parent.name, result)
            if selected is not result:
                on_note(f"skipped: {result.path} is the same clip as {selected.path.name}")
    existing = {(path.parent, path.stem) for path in paths}
    for method_directory in method_directories:
        if missing := [clip for clip in videos if (method_directory, clip) not in existing]:
            on_note(f"missing from {method_directory}: {', '.join(missing)}")
    return videos


def _try_probe_video(path: Path) -> Video | InputError:
    try:
        return probe_video(path)
    except InputError as error:
        return error


def _drop_duration_outliers(videos: dict[str, Video], on_note: NoteCallback) -> dict[str, Video]:
    """Keep the largest group of methods with equal durations; in a tie, the longest."""

    def select_matching(duration_seconds: float) -> dict[str, Video]:
        return {
            method: video
            for method, video in videos.items()
            if abs(video.duration_seconds - duration_seconds) <= _DURATION_TOLERANCE_SECONDS
        }

    reference = max(
        videos.values(),
        key=lambda video: (len(select_matching(video.duration_seconds)), video.duration_seconds),
    )
    matching = select_matching(reference.duration_seconds)
    for method, video in videos.items():
        if method not in matching:
            on_note(
                f"skipped: {video.path} lasts {video.duration_seconds:.2f} s, "
                f"but {reference.path} lasts {reference.duration_seconds:.2f} s"
            )
    return matching


def _format_counts(trials: list[Trial]) -> str:
    counts = {
        "method": len({method for trial in trials for method in trial.methods}),
        "clip": len({trial.clip for trial in trials}),
        "trial": len(trials),
    }
    return ", ".join(f"{count} {noun}{'s' * (count != 1)}" for noun, count in counts.items())
