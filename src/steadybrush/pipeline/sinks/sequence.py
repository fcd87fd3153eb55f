"""Replace all frames of an image sequence, or none."""

import errno
import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path

from steadybrush.common.errors import OutputError
from steadybrush.common.files import flush_file, keep_result_on_error
from steadybrush.common.renaming import copy_attributes, rename_exclusively
from steadybrush.common.signals import defer_termination
from steadybrush.pipeline.media.sequences import FRAME_NUMBER, list_sequence_files


def format_frame_name(pattern: Path, number: int) -> str:
    return FRAME_NUMBER.sub(lambda match: match[0] % number, pattern.name, count=1)


def list_frames(pattern: Path) -> list[Path]:
    """Return the files that `pattern` can name: 00007.png for %05d.png, but not 7.png."""
    placeholder = FRAME_NUMBER.search(pattern.name)
    assert placeholder
    digits = slice(placeholder.start(), placeholder.end() - len(pattern.name))
    return [
        path
        for path in list_sequence_files(pattern)
        if path.name == format_frame_name(pattern, int(path.name[digits]))
    ]


def publish_sequence(frames: Sequence[Path], pattern: Path, *, overwrite: bool) -> None:
    """Move `frames` out of their staging directory, and remove the old frames of `pattern`."""
    for frame in frames:
        flush_file(frame)
    digest = hashlib.sha256(bytes(Path(pattern.name))).hexdigest()[:12]
    backup_directory = pattern.with_name(f".steadybrush-{digest}.replaced")
    with defer_termination(), keep_result_on_error(frames[0].parent, pattern):
        # The directory is also the lock against other processes that publish this pattern.
        try:
            backup_directory.mkdir()
        except FileExistsError:
            raise OutputError(
                f"another process is replacing it, or was killed and left the old frames in "
                f"{backup_directory}, which must be removed"
            ) from None
        _swap_frames(frames, pattern, backup_directory, overwrite=overwrite)
        shutil.rmtree(backup_directory, ignore_errors=True)


def _swap_frames(
    frames: Sequence[Path], pattern: Path, backup_directory: Path, *, overwrite: bool
) -> None:
    moves: list[tuple[Path, Path]] = []
    try:
        if (old_frames := list_frames(pattern)) and not overwrite:
            raise FileExistsError(errno.EEXIST, "File exists")
        for frame in frames:
            copy_attributes(pattern.with_name(frame.name), frame)
        for old_frame in old_frames:
            # A directory with the name of a frame would be deleted with the backup.
            if not old_frame.is_dir():
                moves.append((old_frame, old_frame.rename(backup_directory / old_frame.name)))
        for frame in frames:
            rename_exclusively(frame, target := pattern.with_name(frame.name))
            moves.append((frame, target))
    except BaseException:
        for source, target in reversed(moves):
            target.rename(source)
        backup_directory.rmdir()
        raise
