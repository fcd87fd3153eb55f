"""Convert decoded frames to what a player displays."""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cache

import av

from steadybrush.common.errors import InputError, format_error
from steadybrush.common.notes import NoteCallback, discard_note
from steadybrush.pipeline.media.color import BT709, get_pixels
from steadybrush.pipeline.media.color_space import UNSPECIFIED
from steadybrush.pipeline.media.filters import FilterChain, FilterSpec, LookupTable
from steadybrush.pipeline.media.frame import Frame, PixelFormat, Size, check_size, limit_size
from steadybrush.pipeline.media.tone_mapping import build_rgb_filters
from steadybrush.pipeline.sources.orientation import parse_display_matrix
from steadybrush.pipeline.sources.stream_properties import StreamProperties
from steadybrush.pipeline.sources.yuv_matrix import (
    BT601_MATRICES,
    YCGCO,
    build_scaler_input_filters,
    select_matrix,
)

_TO_NV12: FilterSpec = (
    "format",
    {"pix_fmts": "nv12", "color_spaces": "bt709", "color_ranges": "tv"},
)
# Twice as fast as converting through RGB. Players change only the matrix, so the input's
# primaries and transfer function are declared to be BT.709 already.
_BT601_TO_NV12: list[FilterSpec] = [
    ("format", {"pix_fmts": "yuv420p", "color_spaces": "bt470bg"}),
    ("colorspace", {"all": "bt709", "iall": "bt709", "ispace": "bt470bg", "range": "tv"}),
    _TO_NV12,
]
# Faster than the scaler's direct conversion between two YUV matrices.
_RGB_TO_NV12: list[FilterSpec] = [("scale", {"flags": "bilinear+full_chroma_inp"}), _TO_NV12]


class DisplayConverter:
    """Makes frames upright, in SDR, with square pixels. A later frame of another size is
    letterboxed to the size of `first`."""

    def __init__(
        self,
        first: av.VideoFrame,
        properties: StreamProperties,
        *,
        max_side: int | None,
        pixel_format: PixelFormat,
        name: object,
        on_note: NoteCallback = discard_note,
    ) -> None:
        # A rebuilt chain would repeat its notes.
        self._name, self._on_note = name, cache(on_note)
        self._properties = properties = properties.add_first_frame(first)
        properties.check_dolby_vision(first, name=name)
        for note in properties.list_notes(first):
            on_note(note)
        self.pixel_aspect = properties.pixel_aspect
        """Applies to the frames that are pushed from now on."""
        self._orientation = parse_display_matrix(properties.side_data.get("display_matrix"))
        self._has_alpha = _has_alpha(first)
        self._first_size = self._compute_display_size(first)
        self._size = limit_size(self._first_size, max_side)
        check_size(*self._size, name=name)
        fits_nv12 = not self._has_alpha and not any(length % 2 for length in self._size)
        self._is_nv12 = pixel_format is PixelFormat.NV12 and fits_nv12
        self._max_noted_area = 0
        self._chain: FilterChain | None = None
        self._chain_key: tuple[object, ...] | None = None
        self._matrix = UNSPECIFIED

    def push(self, frame: av.VideoFrame | None) -> Iterator[Frame]:
        """Yield the frames that are ready after `frame`, and overwrite its color tags.

        None flushes.
        """
        try:
            if (key := frame and self._get_chain_key(frame)) != self._chain_key:
                yield from self._run_chain(None)
                self._chain_key, self._chain = key, frame and self._build_chain(frame)
            if frame:
                self._overwrite_tags(frame)
            yield from self._run_chain(frame)
        except av.FFmpegError as error:
            description = f"{frame.width}×{frame.height} {frame.format.name} " if frame else ""
            raise InputError(
                f"FFmpeg cannot convert the {description}frames of {self._name} "
                f"({format_error(error)}); export it as H.264 or PNG"
            ) from error

    def _get_chain_key(self, frame: av.VideoFrame) -> tuple[object, ...]:
        """Return the properties that a filter chain is configured for."""
        tags = (frame.colorspace, frame.color_range, frame.color_trc, frame.color_primaries)
        geometry = (frame.width, frame.height, frame.interlaced_frame, self.pixel_aspect)
        return (frame.format.name, *geometry, *tags)

    def _overwrite_tags(self, frame: av.VideoFrame) -> None:
        # The scaler rejects a frame with any tag that it cannot convert, even if it need not.
        frame.colorspace = self._matrix
        frame.color_trc = frame.color_primaries = UNSPECIFIED

    def _run_chain(self, frame: av.VideoFrame | None) -> Iterator[Frame]:
        for output in self._chain.push(frame) if self._chain else ():
            pixels = get_pixels(output)
            yield replace(
                Frame(pixels, PixelFormat.NV12)
                if self._is_nv12
                else Frame.from_rgb_or_rgba(pixels),
                time_seconds=(output.pts or 0) * output.time_base,
                duration_seconds=output.duration * output.time_base,
            )

    def _compute_display_size(self, frame: av.VideoFrame) -> Size:
        size = frame.width, frame.height
        _, _, width, height = self._properties.get_crop(size) or (0, 0, *size)
        if self.pixel_aspect != 1:
            width = max(2, 2 * round(width * self.pixel_aspect / 2))
        return (height, width) if self._orientation.is_transposed else (width, height)

    def _build_chain(self, frame: av.VideoFrame) -> FilterChain:
        color_space = self._properties.get_color_space(frame)
        for note in color_space.list_notes():
            self._on_note(note)
        matrix = select_matrix(frame, name=self._name, on_note=self._on_note)
        self._matrix = BT709 if matrix == YCGCO else matrix
        self._overwrite_tags(frame)

        filters: list[FilterSpec | LookupTable] = []
        if frame.interlaced_frame:
            filters.append(("bwdif", {"mode": "send_frame", "deint": "interlaced"}))
        filters += build_scaler_input_filters(frame, matrix)
        geometry_filters, scaled_size = self._build_geometry_filters(frame)
        filters += geometry_filters

        radians = self._orientation.clockwise_radians
        skips_rgb = self._is_nv12 and not color_space.needs_conversion and not radians
        if skips_rgb and self._matrix == BT709:
            filters.append(_TO_NV12)
        # The colorspace filter rejects odd dimensions.
        elif skips_rgb and matrix in BT601_MATRICES and scaled_size == self._size:
            filters += _BT601_TO_NV12
        else:
            filters += build_rgb_filters(
                color_space,
                has_alpha=self._has_alpha,
                is_premultiplied=self._properties.is_premultiplied,
            )
            if radians:
                filters.append(("rotate", {"angle": str(radians), "fillcolor": "black@0"}))
            if self._is_nv12:
                filters += _RGB_TO_NV12
        if scaled_size != self._size:
            width, height = self._size
            filters.append(("pad", {"w": str(width), "h": str(height), "x": "-1", "y": "-1"}))
        return FilterChain(frame, filters)

    def _build_geometry_filters(self, frame: av.VideoFrame) -> tuple[list[FilterSpec], Size]:
        """Return the filters that fit `frame` into the output size, and the size they give."""
        size, display_size = self._size, self._compute_display_size(frame)
        self._note_size_change(display_size, (frame.pts or 0) * frame.time_base)
        scale = min(size[0] / display_size[0], size[1] / display_size[1])
        width, height = (max(1, round(length * scale)) for length in display_size)
        if max(size[0] - width, size[1] - height) <= 2:
            width, height = size
        filters = [*self._orientation.filters]
        if crop := self._properties.get_crop((frame.width, frame.height)):
            filters.insert(
                0, ("crop", dict(zip("xywh", map(str, crop), strict=True)) | {"exact": "1"})
            )
        # At the same size only chroma is interpolated. The fast rounding is one level too dark.
        method = "bilinear" if (width, height) == display_size else "bicubic"
        flags = f"{method}+accurate_rnd+full_chroma_int"
        filters.append(("scale", {"w": str(width), "h": str(height), "flags": flags}))
        return filters, (width, height)

    def _note_size_change(self, size: Size, seconds: Fraction) -> None:
        """Name the first change, and each later one that loses more resolution."""
        if size != self._first_size and math.prod(size) > self._max_noted_area:
            self._max_noted_area = max(math.prod(size), math.prod(self._first_size))
            self._on_note(
                f"the frame size changes to {size[0]}×{size[1]} at {float(seconds):.2f} s; "
                f"those frames were scaled to fit {self._size[0]}×{self._size[1]}"
            )


def _has_alpha(frame: av.VideoFrame) -> bool:
    if frame.format.has_palette:
        indices, palette = frame.to_ndarray(format="pal8")
        return bool((palette[:, 0][indices] < 255).any())
    return any(component.is_alpha for component in frame.format.components)
