"""The HTTP routes through which the live page reads and changes the job's state."""

import asyncio
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import Any

from aiohttp import web

from steadybrush.common.errors import OptionError, SteadybrushError
from steadybrush.pipeline.jobs.live.statistics import FrameStatistics
from steadybrush.pipeline.sinks.page import create_timestamped_stem
from steadybrush.pipeline.sinks.recorder import Recorder
from steadybrush.pipeline.sinks.recording import RecordingSink
from steadybrush.pipeline.sources.live.capture import CaptureSource
from steadybrush.pipeline.stylizer.manager import StylizerManager
from steadybrush.styles.bundled import BUNDLED_DIRECTORY
from steadybrush.styles.file import list_bundled_names
from steadybrush.web.server import read_json_body


class ControlRoutes:
    def __init__(
        self,
        source: CaptureSource,
        manager: StylizerManager,
        recording: RecordingSink,
        statistics: FrameStatistics,
    ) -> None:
        self._source, self._manager = source, manager
        self._recording, self._statistics = recording, statistics
        self._bundled_names = list_bundled_names()
        self.routes = [
            web.get("/thumbnails/{style}", self._get_thumbnail),
            web.get("/state", self._get_state),
            web.post("/state", self._post_state),
        ]

    async def _get_thumbnail(self, request: web.Request) -> web.FileResponse:
        if (style := request.match_info["style"]) not in self._bundled_names:
            raise web.HTTPNotFound
        return web.FileResponse(BUNDLED_DIRECTORY / f"{style}.jpg")

    async def _get_state(self, _: web.Request) -> web.Response:
        manager, recorders = self._manager, self._recording.recorders
        manager.precompile_bundled_styles()
        recorder = recorders[-1] if recorders else None
        styles = [{"name": name, "bundled": name in self._bundled_names} for name in manager.styles]
        return web.json_response({
            **asdict(manager.look),
            **self._statistics.summarize_recent_frames(),
            "source": self._source.info.name,
            "connected": self._source.is_connected,
            "styles": styles,
            "style": manager.style,
            "changing": manager.is_changing,
            "lowered_to": manager.working_size if manager.is_resolution_lowered else None,
            "recording": self._recording.is_recording,
            "recorded_to": recorder and recorder.path.name,
            "recording_error": recorder and self._describe_failure(recorder),
        })  # fmt: skip

    def _describe_failure(self, recorder: Recorder) -> str | None:
        if recorder.error:
            return str(recorder.error)
        return None if self._recording.is_recording else recorder.warning

    async def _post_state(self, request: web.Request) -> web.Response:
        changes = await read_json_body(request)
        try:
            await self._apply_changes(changes)
        except (SteadybrushError, TypeError) as error:
            raise web.HTTPBadRequest(text=str(error)) from error
        return await self._get_state(request)

    async def _apply_changes(self, changes: dict[str, Any]) -> None:
        manager, names = self._manager, list(self._manager.styles)
        style, next_style = (changes.pop(key, manager.style) for key in ("style", "prefetch"))
        should_record = changes.pop("recording", None)
        if style not in names or next_style not in names:
            raise OptionError(f"choose a style from {', '.join(names)}")
        manager.look, manager.style = replace(manager.look, **changes), style
        if next_style != style:
            manager.prefetch_style(next_style)
        if should_record:
            suffix = self._recording.encoding.default_suffix
            self._recording.start_recording(_find_unused_path(suffix))
        elif should_record is not None:
            await asyncio.to_thread(self._recording.stop_recording)


def _find_unused_path(suffix: str) -> Path:
    stem = create_timestamped_stem()
    paths = (Path(f"{stem}{f'-{number}' * (number > 1)}{suffix}") for number in count(1))
    return next(path for path in paths if not path.exists())
