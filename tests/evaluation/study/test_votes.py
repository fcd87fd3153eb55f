import json

import pytest

from steadybrush import SteadybrushError, study_results
from steadybrush.evaluation.study.votes import VOTE_STORED_NAMES, Vote, append_vote, read_votes

FORMAT_1_LINE = (
    '{"format_version": 1, "voter": "v1", "task": "quality", "style": "s", "clip": "c", '
    '"left": "ofb", "right": "c-fdb", "chosen": "ofb"}\n'
)


def format_line(**changes):
    return json.dumps(json.loads(FORMAT_1_LINE) | changes) + "\n"


def test_table_has_wilson_intervals(cli, tmp_path):
    choices = ["c-fdb"] * 8 + ["ofb"] * 2
    lines = [format_line(voter=f"v{index}", chosen=chosen) for index, chosen in enumerate(choices)]
    (tmp_path / "votes.jsonl").write_text("".join(lines))
    row = study_results(tmp_path)[0]
    assert (row.first, row.second, row.votes, row.voters) == ("c-fdb", "ofb", 10, 10)
    assert (row.share, row.low, row.high) == pytest.approx((0.8, 0.4902, 0.9433), abs=1e-4)
    assert (row.voter_low, row.voter_high) == pytest.approx((row.low, row.high))
    assert "80.0% (49.0% to 94.3%) of 10" in cli("study", tmp_path, "--results")[1]


def test_interval_by_voter_does_not_narrow_with_one_voters_votes(cli, tmp_path):
    lines = [format_line(clip=str(index), chosen="c-fdb") for index in range(50)]
    (tmp_path / "votes.jsonl").write_text("".join(lines))
    row = study_results(tmp_path)[0]
    # For n successes in n, Wilson's lower bound is n / (n + 1.96²).
    assert (row.low, row.voter_low) == pytest.approx((50 / 53.8415, 1 / 4.8415), abs=1e-4)
    assert "1 voter (20.7% to 100.0%)" in cli("study", tmp_path, "--results")[1]


def test_truncated_line_is_named_and_does_not_corrupt_the_next(tmp_path):
    (tmp_path / "votes.jsonl").write_text(FORMAT_1_LINE + FORMAT_1_LINE[:30])
    append_vote(tmp_path, Vote("v2", "quality", "s", "c", "a", "b", "a"))
    votes, notes = read_votes(tmp_path)
    assert [vote.voter for vote in votes] == ["v1", "v2"]
    assert ["line 2" in note for note in notes] == [True]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (FORMAT_1_LINE, "repeats the voter and trial of line 1"),
        (format_line(voter=" V1", left="c-fdb", right="ofb", chosen="c-fdb"), "repeats"),
        (format_line(voter="v2", chosen="none"), '"chosen" is not the method'),
        (format_line(voter="v2", right="ofb"), "are the same method"),
        (format_line(voter="v2", task="speed"), '"task" is not'),
        (format_line(voter="v2", format_version=0), '"format_version"'),
        ('{"format_version": 1}\n', '"voter" is missing'),
        ("[1]\n", "not a JSON object"),
        pytest.param("[" * 10**6 + "\n", "not a JSON object", id="deeply-nested"),
    ],
)
def test_invalid_line_is_named_and_not_counted(tmp_path, line, reason):
    (tmp_path / "votes.jsonl").write_text(FORMAT_1_LINE + line)
    notes = []
    rows = study_results(tmp_path, on_note=notes.append)
    assert [(row.votes, row.share) for row in rows] == [(1, 0), (1, 0)]
    (note,) = notes
    assert note.startswith("line 2 of")
    assert reason in note


@pytest.mark.parametrize("key", json.loads(FORMAT_1_LINE))
def test_field_of_wrong_type_gives_one_line(cli, tmp_path, key):
    values = [None, 1.5, True, "", ["ofb"], {}]
    lines = [format_line(**{"voter": "v2", key: value}) for value in values]
    (tmp_path / "votes.jsonl").write_text("".join([*lines, FORMAT_1_LINE]))
    exit_code, stdout, stderr = cli("study", tmp_path, "--results", "--json")
    assert (exit_code, [row["votes"] for row in json.loads(stdout)]) == (0, [1, 1])
    assert [f'not counted: "{key}"' in line for line in stderr.splitlines()] == [True] * len(values)


def test_newer_format_is_refused(tmp_path):
    (tmp_path / "votes.jsonl").write_text('{"format_version": 2}')
    with pytest.raises(SteadybrushError, match="upgrade"):
        study_results(tmp_path)


def test_vote_is_written_with_format_1_names(tmp_path):
    append_vote(tmp_path, Vote("v1", "quality", "s", "c", "ofb", "c-fdb", "ofb"))
    assert (tmp_path / "votes.jsonl").read_text() == FORMAT_1_LINE


def test_field_without_stored_name_is_an_error(tmp_path, monkeypatch):
    (tmp_path / "votes.jsonl").write_text(FORMAT_1_LINE)
    monkeypatch.delitem(VOTE_STORED_NAMES, "clip")
    with pytest.raises(KeyError, match="clip"):
        append_vote(tmp_path, Vote("v2", "quality", "s", "c", "a", "b", "a"))
    with pytest.raises(TypeError, match="clip"):
        read_votes(tmp_path)
