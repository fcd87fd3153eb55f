"""List the files of a dataset: photos, videos, and image sequences in the DAVIS layout."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from steadybrush.common.files import list_visible_files
from steadybrush.pipeline.media.formats import IMAGE_SUFFIXES

_DAVIS_FRAMES_DIRECTORY = "JPEGImages"


def list_dataset_files(path: Path, excluded_paths: Iterable[Path] = ()) -> list[Path]:
    """Return the files under `path`. An image sequence is one pattern, such as bear/%05d.jpg."""
    excluded = set(map(os.path.realpath, excluded_paths))
    files_by_directory: dict[Path, list[Path]] = defaultdict(list)
    for root in _list_davis_directories(path) or [path]:
        for file in list_visible_files(root):
            if os.path.realpath(file) not in excluded:
                files_by_directory[file.parent].append(file)
    paths = []
    for directory, files in files_by_directory.items():
        paths += [directory / f"%05d{files[0].suffix}"] if _is_image_sequence(files) else files
    return paths


def _list_davis_directories(root: Path) -> list[Path]:
    """Return the clips of the training split at the lowest resolution, without annotations."""
    resolutions = sorted(
        (root / _DAVIS_FRAMES_DIRECTORY).glob("*/"), key=lambda directory: directory.name != "480p"
    )
    if not resolutions:
        return []
    clips = sorted(resolutions[0].glob("*/"))
    # A DAVIS 2017 split lists clip names; a DAVIS 2016 split lists the path of every frame.
    for split in sorted(root.glob("ImageSets/*/train.txt"), reverse=True):
        names = set(split.read_text(encoding="utf-8", errors="replace").replace("/", " ").split())
        if training_clips := [clip for clip in clips if clip.name in names]:
            return training_clips
    return clips or resolutions


def _is_image_sequence(files: list[Path]) -> bool:
    """Whether `files` are numbered as in DAVIS: 00000.jpg, 00001.jpg and so on."""
    suffix = files[0].suffix
    is_numbered = all(file.name == f"{index:05d}{suffix}" for index, file in enumerate(files))
    return is_numbered and len(files) > 1 and suffix.lower() in IMAGE_SUFFIXES
