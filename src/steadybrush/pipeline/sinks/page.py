"""Serve the latest frame to the live page.

A client requests a frame once it has drawn the previous one, so a slow client receives fewer.
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from aiohttp import web

from steadybrush.pipeline.media.color import convert_frame
from steadybrush.pipeline.media.frame import Frame, PixelFormat
from steadybrush.pipeline.media.images import encode_image
from steadybrush.pipeline.media.stream import MediaItem

_LONG_POLL_SECONDS = 1
_JPEG_QUALITY = 88


@dataclass(frozen=True)
class _NumberedFrame:
    number: int
    frame: Frame


class PageSink:
    def __init__(self) -> None:
        self._latest: _NumberedFrame | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._frame_written = asyncio.Event()
        # The latest JPEG with and without the original, shared by all clients.
        self._jpeg_cache: dict[bool, tuple[int, asyncio.Future[bytes]]] = {}
        self.routes = [web.get("/frame", self._get_frame), web.get("/snapshot", self._get_snapshot)]

    def write(self, item: MediaItem) -> None:
        if not isinstance(item, Frame):
            return
        self._latest = _NumberedFrame(self._latest.number + 1 if self._latest else 1, item)
        if self._loop:
            self._loop.call_soon_threadsafe(self._frame_written.set)

    async def _wait_for_frame(self, *, after: str) -> _NumberedFrame:
        self._loop = asyncio.get_running_loop()
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONG_POLL_SECONDS):
                while not (latest := self._latest) or str(latest.number) == after:
                    self._frame_written.clear()
                    await self._frame_written.wait()
                return latest
        raise web.HTTPNoContent

    async def _get_frame(self, request: web.Request) -> web.Response:
        """With `compare`, one JPEG holds the frame above its original, so they stay in sync."""
        latest = await self._wait_for_frame(after=request.query.get("after", ""))
        compare = "compare" in request.query
        if compare not in self._jpeg_cache or self._jpeg_cache[compare][0] != latest.number:
            task = asyncio.to_thread(_encode_jpeg, latest.frame, include_original=compare)
            self._jpeg_cache[compare] = latest.number, asyncio.ensure_future(task)
        body = await asyncio.shield(self._jpeg_cache[compare][1])
        return web.Response(
            body=body, content_type="image/jpeg", headers={"X-Frame": str(latest.number)}
        )

    async def _get_snapshot(self, _: web.Request) -> web.Response:
        latest = await self._wait_for_frame(after="")
        name = f"{create_timestamped_stem()}.png"
        return web.Response(
            body=await asyncio.to_thread(_encode_png, latest.frame),
            content_type="image/png",
            headers={"Content-Disposition": f'attachment; filename="{name}"'},
        )


def create_timestamped_stem() -> str:
    return time.strftime("steadybrush-%Y%m%d-%H%M%S")


def _encode_jpeg(frame: Frame, *, include_original: bool) -> bytes:
    rgb = convert_frame(frame, PixelFormat.RGB).pixels
    if include_original:
        original = convert_frame(frame.original or frame, PixelFormat.RGB)
        # A side-by-side frame is twice as wide as its original.
        repeat_count = frame.size[0] // original.size[0]
        rgb = np.vstack([rgb, np.tile(original.pixels, (1, repeat_count, 1))])
    return encode_image(rgb, "JPEG", quality=_JPEG_QUALITY)


def _encode_png(frame: Frame) -> bytes:
    return encode_image(convert_frame(frame, PixelFormat.RGB).pixels, "PNG", compress_level=1)
