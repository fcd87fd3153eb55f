"""The stylizer of a live job, whose style, look and resolution change without a pause."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache

from steadybrush.common.errors import SteadybrushError
from steadybrush.common.notes import NoteCallback
from steadybrush.pipeline.backends.openvino.backend import OpenVino
from steadybrush.pipeline.media.frame import Frame, PixelFormat, Pixels, Size
from steadybrush.pipeline.stylizer.look import Look
from steadybrush.pipeline.stylizer.precompiler import Precompiler
from steadybrush.pipeline.stylizer.resize import compute_working_size
from steadybrush.pipeline.stylizer.resolution import ResolutionController
from steadybrush.pipeline.stylizer.stylizer import PendingFrame, Stylizer
from steadybrush.styles.file import Style, list_bundled_names

_STYLIZER_CACHE_SIZE = 4
_MIN_BUDGET_SECONDS = 1 / 30


@dataclass(frozen=True)
class _Configuration:
    """The settings that require a compilation when they change."""

    style: str
    brush_size: float
    resolution: float


class StylizerManager:
    """`style` and `look` may be set from any thread. The current stylizer stays in use until the
    requested one has compiled."""

    depth = 1
    """Frames are not pipelined, since that would add latency."""

    def __init__(
        self, style: Style, look: Look, *, backend: str, precision: str, on_note: NoteCallback
    ) -> None:
        self.styles: dict[str, str | Style] = {name: name for name in list_bundled_names()}
        self.styles[style.name] = style
        self.style, self.look = style.name, look
        self._backend, self._precision, self._on_note = backend, precision, on_note
        self._frame_size: Size | None = None
        self._pixel_format = PixelFormat.RGB
        self._executor = ThreadPoolExecutor(1, "steadybrush-compiler")
        self._last_compilation: Future[Stylizer] | None = None
        self._precompiler = Precompiler()
        self._controller = ResolutionController(shed_load=self._precompiler.stop)
        self._request_stylizer = lru_cache(_STYLIZER_CACHE_SIZE)(self._submit_compilation)
        self._active = self._requested
        self.stylizer = self._create_stylizer(self._active)

    @property
    def working_size(self) -> Size | None:
        return self._frame_size and self.stylizer.compute_working_size(self._frame_size)

    @property
    def is_resolution_lowered(self) -> bool:
        return self._active.resolution < 1

    @property
    def is_changing(self) -> bool:
        return self._requested != self._active

    def prepare(self, frame: Frame) -> None:
        """Compile for the size and pixel format of `frame`."""
        self._pixel_format, self._frame_size = frame.pixel_format, frame.size
        self.stylizer.prepare(frame.size, frame.pixel_format)
        for note in self.stylizer.notes:
            self._on_note(note)

    def precompile_bundled_styles(self) -> None:
        """Call while a user may select another style."""
        if self._frame_size and self.stylizer.backend == OpenVino.name:
            size = compute_working_size(
                self._frame_size,
                brush_size=self.look.brush_size,
                resolution=self._active.resolution,
            )
            self._precompiler.start(size, self._precision, self._pixel_format)

    def prefetch_style(self, style: str) -> None:
        """Start to compile a style that is likely to be selected next."""
        if self._frame_size:
            self._request_stylizer(replace(self._requested, style=style))

    def submit_frame(
        self, frame: Frame, mask: Pixels | None = None, *, still: bool = False
    ) -> PendingFrame:
        """Stylize `frame` synchronously. Its `duration_seconds` is the time budget."""
        requested = self._requested
        if requested != self._active and (compilation := self._request_stylizer(requested)).done():
            self._activate_stylizer(requested, compilation)
        brush_size = self._active.brush_size
        self.stylizer.look = replace(self.look, brush_size=brush_size)
        start_time = time.perf_counter()
        with self._precompiler.pause():
            stylized = self.stylizer.submit_frame(frame, mask, still=still)()
        # A compilation slows inference only briefly, so those timings are ignored.
        is_compiling = self._last_compilation and self._last_compilation.running()
        if requested == self._active and not is_compiling and not self.stylizer.style.is_exported:
            self._controller.add_sample(
                time.perf_counter() - start_time,
                budget_seconds=max(float(frame.duration_seconds), _MIN_BUDGET_SECONDS),
                short_side=min(compute_working_size(frame.size, brush_size=brush_size)),
            )
        return lambda: stylized

    def close(self) -> None:
        self._precompiler.stop()
        self._executor.shutdown(cancel_futures=True)

    @property
    def _requested(self) -> _Configuration:
        return _Configuration(self.style, self.look.brush_size, self._controller.resolution)

    def _submit_compilation(self, configuration: _Configuration) -> Future[Stylizer]:
        self._last_compilation = self._executor.submit(self._create_stylizer, configuration)
        return self._last_compilation

    def _create_stylizer(self, configuration: _Configuration) -> Stylizer:
        stylizer = Stylizer(
            self.styles[configuration.style],
            look=Look(brush_size=configuration.brush_size),
            backend=self._backend,
            precision=self._precision,
        )
        stylizer.resolution = configuration.resolution
        if self._frame_size:
            stylizer.prepare(self._frame_size, self._pixel_format)
        return stylizer

    def _activate_stylizer(
        self, configuration: _Configuration, compilation: Future[Stylizer]
    ) -> None:
        previous = self._active
        try:
            self.stylizer = compilation.result()
        except SteadybrushError as error:
            self._on_note(f"kept {previous.style}: {error}")
            self.style = previous.style
            self.look = replace(self.look, brush_size=previous.brush_size)
            self._active = self._requested
            return
        if configuration.resolution != previous.resolution and (size := self.working_size):
            cause = "to keep up" if configuration.resolution < previous.resolution else "again"
            self._on_note(f"stylizing at {size[0]}×{size[1]} {cause}")
        self._active = configuration
        self.stylizer.reset()
        self._controller.clear_samples()
