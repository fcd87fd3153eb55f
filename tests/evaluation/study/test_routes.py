import json
import shutil
from urllib.error import HTTPError
from urllib.parse import urlsplit

import pytest
from support.servers import fetch_url, run_in_background

from steadybrush import study
from steadybrush.evaluation.study.votes import Vote, append_vote, read_votes


def fetch_path(run, path, body=None):
    return fetch_url(urlsplit(run.address)._replace(path=path).geturl(), body)


def post_trial(run, **body):
    return json.loads(fetch_path(run, "/trial", body))


def test_sides_are_shuffled_and_a_repeated_request_is_stored_once(study_directory):
    for path in list(study_directory.glob("*/*/one.webm")):
        for index in range(18):
            shutil.copy(path, path.with_stem(str(index)))
    with run_in_background(study, study_directory) as run:
        trial = post_trial(run, voter="v1")
        while "id" in trial:
            vote = {"voter": "v1", "trial": trial["id"], "side": "left"}
            trial, repeated = (post_trial(run, **vote) for _ in range(2))
            assert trial == repeated
    votes, notes = read_votes(study_directory)
    assert (len(votes), notes) == (40, [])
    assert {vote.chosen for vote in votes} == {"bright", "dark"}


@pytest.mark.parametrize("stored_name", ["zo\u00eb", "zoe\u0308"])
def test_voter_is_the_same_in_any_case_and_unicode_form(study_directory, stored_name):
    vote = Vote(stored_name, "stability", "night", "one", "dark", "bright", "dark")
    append_vote(study_directory, vote)
    with run_in_background(study, study_directory) as run:
        names = ["Zo\u00eb", " ZOE\u0308 ", "Zoe"]
        assert [post_trial(run, voter=name)["done"] for name in names] == [1, 1, 0]


def test_invalid_stored_vote_is_named_once_at_startup_and_asked_again(study_directory):
    append_vote(study_directory, Vote("v1", "stability", "night", "one", "dark", "bright", "x"))
    with run_in_background(study, study_directory) as run:
        assert ["line 1" in note for note in run.notes] == [False, True]
        assert post_trial(run, voter="v1")["done"] == 0
    assert (len(run.notes), run.result) == (2, [])


@pytest.mark.parametrize(
    "changes", [{"voter": None}, {"voter": ["v1"]}, {"side": None}, {"side": []}, {"trial": {}}]
)
def test_request_field_of_wrong_type_is_refused(study_directory, changes):
    with run_in_background(study, study_directory) as run:
        vote = {"voter": "v1", "trial": post_trial(run, voter="v1")["id"], "side": "left"}
        with pytest.raises(HTTPError, match="400"):
            post_trial(run, **(vote | changes))
    assert run.result == []
