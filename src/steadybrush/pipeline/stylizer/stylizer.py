"""Frame in, stylized frame out."""

from collections.abc import Callable
from functools import lru_cache
from typing import Protocol

import numpy as np

from steadybrush.common.errors import InputError
from steadybrush.common.files import StrPath
from steadybrush.models.architectures import ARCHITECTURES
from steadybrush.pipeline.backends.loader import StyleLoader
from steadybrush.pipeline.media.color import convert_frame
from steadybrush.pipeline.media.frame import Frame, PixelFormat, Pixels, Size, check_size
from steadybrush.pipeline.stylizer.composite import composite_frame
from steadybrush.pipeline.stylizer.look import DEFAULT_LOOK, Look
from steadybrush.pipeline.stylizer.resize import Resizer, compute_working_size
from steadybrush.pipeline.stylizer.scene_cut import SceneCutDetector
from steadybrush.styles.bundled import DEFAULT_STYLE
from steadybrush.styles.file import Style, load_style

type PendingFrame = Callable[[], Frame]
"""Waits for a stylized frame, and returns it."""

# Enough for a directory of landscape and portrait photos.
_RUNNER_CACHE_SIZE = 2
_ASPECT_RATIO_TOLERANCE = 0.02


class FrameStylizer(Protocol):
    """What a job needs of a `Stylizer`, or of the `StylizerManager` of a live job."""

    depth: int

    def submit_frame(
        self, frame: Frame, mask: Pixels | None = None, *, still: bool = False
    ) -> PendingFrame: ...


class Stylizer:
    """Stylizes the frames of one video, in order. Use one for each stream and thread."""

    def __init__(
        self,
        style: StrPath | Style = DEFAULT_STYLE,
        *,
        look: Look = DEFAULT_LOOK,
        backend: str = "auto",
        precision: str = "auto",
        card: int = 0,
    ) -> None:
        self.style = load_style(style)
        self.look = look
        self.resolution = 1.0
        """Scales the working size. Below 1, inference is faster and strokes are larger."""
        self._supports_nv12 = self.style.supports_nv12
        self._loader = StyleLoader(self.style, backend, precision, card)
        self._fixed_size = self._loader.backend.get_fixed_size(self.style)
        self._load_runner = lru_cache(_RUNNER_CACHE_SIZE)(self._loader.load)
        self._resizer, self._cut_detector = Resizer(), SceneCutDetector()
        architecture = ARCHITECTURES.get(self.style.network)
        # The detector also fires on fast motion, which a motion-compensated model can follow.
        self._needs_cut_detector = not (architecture and architecture.handles_scene_cuts)
        self._last_runner: object = None
        self.depth = 1
        """The number of frames of one size that may be started before the first is collected."""

    @property
    def backend(self) -> str:
        return self._loader.backend.name

    @property
    def precision(self) -> str:
        return "as exported" if self.style.is_exported else self._loader.precision

    @property
    def device_index(self) -> int | None:
        """The index of the NVIDIA GPU in use, or None on the CPU."""
        return self._loader.backend.device_index if self._loader.backend.uses_gpu else None

    @property
    def notes(self) -> list[str]:
        """The reasons why `backend="auto"` did not select a faster backend."""
        return self._loader.notes

    def paint(self, frame: Pixels, mask: Pixels | None = None, *, still: bool = False) -> Pixels:
        """Stylize (H, W, 3) uint8 RGB of any size, and return a new array of that shape.

        `mask` is (H, W) uint8: 255 stylizes a pixel, and 0 keeps it. A `still` uses no recurrent
        state, and is faster when no more frames of its size follow.
        """
        return self.start(frame, mask, still=still)()

    def start(
        self, frame: Pixels, mask: Pixels | None = None, *, still: bool = False
    ) -> Callable[[], Pixels]:
        """Start `paint` asynchronously, so that a GPU overlaps transfers with inference."""
        _check_arrays(frame, mask)
        pending = self.submit_frame(Frame(frame), mask, still=still)
        return lambda: pending().pixels

    def submit_frame(
        self, frame: Frame, mask: Pixels | None = None, *, still: bool = False
    ) -> PendingFrame:
        """`start` for a `Frame`. The result has its pixel format and timing."""
        if (pixel_format := self.select_pixel_format(frame.pixel_format)) is not frame.pixel_format:
            pending = self.submit_frame(convert_frame(frame, pixel_format), mask, still=still)
            return lambda: convert_frame(pending(), frame.pixel_format)
        look, size = self.look, self.compute_working_size(frame.size)
        working = self._resizer.resize_input(frame, size)
        runner = self._load_runner(size, still, pixel_format is PixelFormat.NV12)
        is_cut = self._needs_cut_detector and self._cut_detector.detect_cut(working)
        reset_state = is_cut or still or runner is not self._last_runner
        self._last_runner, self.depth = runner, runner.depth
        wait_for_output = runner.submit(working.pixels, reset_state=reset_state)
        return lambda: composite_frame(
            frame, self._resizer.resize_output(wait_for_output(), working, frame), look, mask
        )

    def reset(self) -> None:
        """Reset the recurrent state. A scene cut or a change of size also does."""
        self._last_runner = None

    def prepare(self, size: Size, pixel_format: PixelFormat = PixelFormat.RGB) -> None:
        """Compile now for frames of `size`, (width, height), instead of at the first frame."""
        is_nv12 = self.select_pixel_format(pixel_format) is PixelFormat.NV12
        self._load_runner(self.compute_working_size(size), False, is_nv12)

    def select_pixel_format(self, preferred: PixelFormat) -> PixelFormat:
        """Return `preferred` if the style processes it without conversion, and RGB otherwise."""
        return preferred if self._supports_nv12 else PixelFormat.RGB

    def compute_working_size(self, size: Size) -> Size:
        """Return the size at which the network runs for frames of `size`."""
        if not (fixed_size := self._fixed_size):
            return compute_working_size(
                size, brush_size=self.look.brush_size, resolution=self.resolution
            )
        if abs(size[0] * fixed_size[1] / (size[1] * fixed_size[0]) - 1) > _ASPECT_RATIO_TOLERANCE:
            raise InputError(
                f"{self.style.path.name} is for {fixed_size[0]}×{fixed_size[1]}, and these frames "
                f"have another aspect ratio; export it with `size={size}`"
            )
        return fixed_size


def _check_arrays(frame: Pixels, mask: Pixels | None) -> None:
    if not isinstance(frame, np.ndarray):
        raise InputError(f"the frame is a {type(frame).__name__}; give a numpy array")
    if frame.dtype != np.uint8 or frame.shape[2:] != (3,) or not frame.size:
        raise InputError(f"the frame is {frame.dtype} {frame.shape}; give uint8 RGB (H, W, 3)")
    check_size(frame.shape[1], frame.shape[0], name="the frame")
    if mask is not None and (mask.dtype != np.uint8 or mask.shape != frame.shape[:2]):
        raise InputError(f"the mask is {mask.dtype} {mask.shape}; give uint8 {frame.shape[:2]}")
