"""File name patterns of image sequences, such as frames/%05d.png."""

import os
import re
from pathlib import Path

FRAME_NUMBER = re.compile(r"%(0\d)?d")


def list_sequence_files(pattern: Path) -> list[Path]:
    """Return the existing files that match `pattern`, sorted by frame number."""
    return [path for _, path in list_numbered_files(pattern)]


def list_numbered_files(pattern: Path) -> list[tuple[int, Path]]:
    """`list_sequence_files`, with the frame number of each file."""
    if not (number := FRAME_NUMBER.search(pattern.name)) or not os.path.isdir(pattern.parent):
        return []
    prefix, suffix = pattern.name[: number.start()], pattern.name[number.end() :]
    regex = re.compile(rf"{re.escape(prefix)}([0-9]+){re.escape(suffix)}")
    matches = filter(None, map(regex.fullmatch, os.listdir(pattern.parent)))
    numbered_names = sorted((int(match[1]), match[0]) for match in matches)
    return [(index, pattern.with_name(name)) for index, name in numbered_names]
