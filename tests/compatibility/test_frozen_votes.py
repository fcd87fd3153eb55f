"""A format-1 votes.jsonl gives the released preference table."""

import json
import shutil
from pathlib import Path

import pytest

from steadybrush import study_results

DATA = Path(__file__).parent / "data"


def test_votes_give_released_table(tmp_path):
    shutil.copy(DATA / "votes.jsonl", tmp_path)
    expected_rows = json.loads((DATA / "preferences.json").read_text())
    notes = []
    rows = study_results(tmp_path, on_note=notes.append)
    for row, expected in zip(rows, expected_rows, strict=True):
        assert {key: getattr(row, key) for key in expected} == pytest.approx(expected)
    # Line 13 is truncated.
    (note,) = notes
    assert "13" in note.replace(str(tmp_path), "")
