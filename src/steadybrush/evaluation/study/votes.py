"""The votes file: append-only, with one JSON object per line."""

import json
import os
import unicodedata
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal, get_args

from steadybrush.common.errors import InputError, OutputError, format_error
from steadybrush.common.stored_names import rename_keys

Task = Literal["stability", "quality"]
type TrialKey = tuple[str, ...]

FORMAT_VERSION = 1
_FILE_NAME = "votes.jsonl"
# Field of `Vote`: stored name.
VOTE_STORED_NAMES = {
    "voter": "voter",
    "task": "task",
    "style": "style",
    "clip": "clip",
    "left": "left",
    "right": "right",
    "chosen": "chosen",
}


@dataclass(frozen=True)
class Vote:
    voter: str
    task: str
    style: str
    clip: str
    left: str
    right: str
    chosen: str

    @property
    def trial_key(self) -> TrialKey:
        return (self.task, self.style, self.clip, *sorted((self.left, self.right)))


def normalize_voter_name(name: str) -> str:
    """Return one string for all names that differ only in case, whitespace or Unicode form."""
    casefolded = unicodedata.normalize("NFD", name).casefold()
    return " ".join(unicodedata.normalize("NFC", casefolded).split())


def read_votes(directory: Path) -> tuple[list[Vote], list[str]]:
    """Return each voter's first valid vote on each trial, and a note for every other line."""
    path, votes, notes = directory / _FILE_NAME, [], []
    try:
        lines = path.read_bytes().splitlines()
    except FileNotFoundError:
        lines = []
    except OSError as error:
        raise InputError(
            f"cannot read {path}: {format_error(error)}; check its permissions"
        ) from error
    first_line_numbers: dict[tuple[str, TrialKey], int] = {}
    for line_number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            vote = _parse_vote(line, path)
            first = first_line_numbers.setdefault((vote.voter, vote.trial_key), line_number)
            if first != line_number:
                raise ValueError(f"it repeats the voter and trial of line {first}")
        except ValueError as error:
            notes.append(f"line {line_number} of {path} is not counted: {error}")
        else:
            votes.append(vote)
    return votes, notes


def append_vote(directory: Path, vote: Vote) -> None:
    path = directory / _FILE_NAME
    record = rename_keys(asdict(vote), VOTE_STORED_NAMES)
    line = json.dumps({"format_version": FORMAT_VERSION, **record}).encode()
    try:
        with path.open("ab+") as file:
            # Terminate a truncated last line, so that it does not corrupt this one.
            file.seek(max(0, file.tell() - 1))
            file.write(b"\n" * (file.read(1) not in (b"", b"\n")) + line + b"\n")
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise OutputError(f"cannot store the vote in {path}: {format_error(error)}") from error


def _parse_vote(line: bytes, path: Path) -> Vote:
    """Raises ValueError, with the reason, if `line` is not a valid vote."""
    try:
        record = json.loads(line)
    except ValueError, RecursionError:
        record = None
    if not isinstance(record, dict):
        raise ValueError("it is damaged, and is not a JSON object")
    version = record.get("format_version")
    if type(version) is not int or version < 1:
        raise ValueError('"format_version" is not a positive integer')
    if version > FORMAT_VERSION:
        raise InputError(f"{path} is from a newer steadybrush; upgrade to read it")
    for key in VOTE_STORED_NAMES.values():
        if not isinstance(record.get(key), str) or not record[key]:
            raise ValueError(f'"{key}" is missing, empty or not a string')
    vote = Vote(**{name: record[key] for name, key in VOTE_STORED_NAMES.items()})
    if vote.task not in get_args(Task):
        raise ValueError(f'"task" is not {" or ".join(get_args(Task))}')
    if vote.left == vote.right:
        raise ValueError('"left" and "right" are the same method')
    if vote.chosen not in (vote.left, vote.right):
        raise ValueError('"chosen" is not the method in "left" or "right"')
    return replace(vote, voter=normalize_voter_name(vote.voter))
