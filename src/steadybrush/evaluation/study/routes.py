"""The HTTP handlers of the study page. No response contains a method's name."""

import asyncio
import secrets
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web

from steadybrush.common.errors import SteadybrushError
from steadybrush.common.notes import NoteCallback
from steadybrush.evaluation.study.trials import Trial, compute_digest
from steadybrush.evaluation.study.votes import TrialKey, Vote, append_vote, normalize_voter_name
from steadybrush.pipeline.media.excerpt import Excerpt
from steadybrush.pipeline.media.images import encode_image
from steadybrush.pipeline.sources.files import read_first_frame
from steadybrush.web.server import read_json_body

_SIDES = ("left", "right")
_MAX_VOTER_NAME_LENGTH = 80
_MAX_STILL_SIZE = 1920


@dataclass(frozen=True)
class _Presentation:
    """One trial as one voter sees it."""

    voter: str
    trial: Trial
    is_swapped: bool

    def get_method(self, side: str) -> str:
        return self.trial.methods[_SIDES.index(side) ^ self.is_swapped]

    def get_video(self, side: str) -> Path:
        return self.trial.videos[_SIDES.index(side) ^ self.is_swapped]


class StudyRoutes:
    def __init__(
        self, directory: Path, trials: list[Trial], votes: list[Vote], *, on_note: NoteCallback
    ) -> None:
        self._directory, self._trials, self._on_note = directory, trials, on_note
        self._completed = {(vote.voter, vote.trial_key) for vote in votes}
        # Not stored, so a skipped trial is offered again after a restart.
        self._skipped: set[tuple[str, TrialKey]] = set()
        self._secret = secrets.token_hex()
        self._presentations: dict[str, _Presentation] = {}
        self.routes = [
            web.post("/trial", self._handle_trial),
            web.get("/media/{id}/{part}", self._handle_media),
        ]

    async def _handle_trial(self, request: web.Request) -> web.Response:
        """Record the request's vote or skip, if any, and describe the voter's next trial."""
        body = await read_json_body(request)
        name = body.get("voter")
        voter = normalize_voter_name(name) if isinstance(name, str) else ""
        if not 0 < len(voter) <= _MAX_VOTER_NAME_LENGTH:
            raise web.HTTPBadRequest(
                text=f"Enter a name of 1 to {_MAX_VOTER_NAME_LENGTH} characters"
            )
        if "trial" in body:
            presentation = self._presentations.get(str(body["trial"]))
            if presentation is None:
                raise web.HTTPBadRequest(text="That pair is from before the study was restarted")
            if body.get("skip") is True:
                self._skip_trial(presentation)
            else:
                self._store_vote(presentation, body.get("side"))
        return web.json_response(self._describe_next_trial(voter))

    def _describe_next_trial(self, voter: str) -> dict[str, object]:
        remaining = [trial for trial in self._trials if (voter, trial.key) not in self._completed]
        total = len(self._trials)
        progress = {"voter": voter, "done": total - len(remaining), "total": total}
        trial = next(
            (trial for trial in remaining if (voter, trial.key) not in self._skipped), None
        )
        if trial is None:
            return progress
        presentation_id = compute_digest(self._secret, voter, *trial.key)
        is_swapped = int(compute_digest(self._secret, presentation_id), 16) % 2 == 1
        self._presentations[presentation_id] = _Presentation(voter, trial, is_swapped)
        media_url = f"/media/{presentation_id}"
        return progress | {"id": presentation_id, "task": trial.task, "media": media_url}

    def _store_vote(self, presentation: _Presentation, side: object) -> None:
        if not isinstance(side, str) or side not in _SIDES:
            raise web.HTTPBadRequest(text='"side" must be "left" or "right"')
        voter, trial = presentation.voter, presentation.trial
        if (voter, trial.key) in self._completed:
            return
        left, right, chosen = map(presentation.get_method, (*_SIDES, side))
        vote = Vote(voter, trial.task, trial.style, trial.clip, left, right, chosen)
        try:
            append_vote(self._directory, vote)
        except SteadybrushError as error:
            self._on_note(str(error))
            raise web.HTTPInsufficientStorage(text=str(error)) from error
        self._completed.add((voter, trial.key))

    def _skip_trial(self, presentation: _Presentation) -> None:
        voter, trial = presentation.voter, presentation.trial
        self._skipped.add((voter, trial.key))
        first, second = trial.videos
        self._on_note(f"{voter} skipped a {trial.task} trial that did not load: {first}, {second}")

    async def _handle_media(self, request: web.Request) -> web.StreamResponse:
        presentation = self._presentations.get(request.match_info["id"])
        part = request.match_info["part"]
        if presentation is None or part not in (*_SIDES, "painting"):
            raise web.HTTPNotFound
        trial = presentation.trial
        if part == "painting":
            path, start_seconds = trial.painting, 0.0
        elif trial.task == "quality":
            path, start_seconds = presentation.get_video(part), trial.still_seconds
        else:
            return web.FileResponse(presentation.get_video(part))
        try:
            content = await asyncio.to_thread(_encode_still_frame, path, start_seconds)
        except SteadybrushError as error:
            # The message contains the method's name, so it does not go in the response.
            self._on_note(str(error))
            raise web.HTTPNotFound from error
        return web.Response(body=content, content_type="image/png")


def _encode_still_frame(path: Path, start_seconds: float) -> bytes:
    frame = read_first_frame(path, Excerpt(start_seconds=start_seconds, max_side=_MAX_STILL_SIZE))
    return encode_image(frame.flatten_alpha(), "PNG", compress_level=1)
