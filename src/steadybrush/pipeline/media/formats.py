"""The supported output containers and codecs."""

import os
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path

from av.stream import Disposition

from steadybrush.common.errors import OptionError, OutputError
from steadybrush.pipeline.media.frame import PixelFormat
from steadybrush.pipeline.media.metadata import ALL_TAGS, BASIC_TAGS, ITUNES_TAGS
from steadybrush.pipeline.media.sequences import FRAME_NUMBER


@dataclass(frozen=True)
class VideoCodec:
    encoder: str
    options: dict[str, str]
    pixel_format: str = "yuv420p"
    supports_crf: bool = False
    needs_even_size: bool = False
    max_side: int = 65_535
    time_base: Fraction | None = None
    """Set for a format with a fixed time base."""
    min_delay: int | None = None
    """In ticks of `time_base`. Browsers display a frame with a shorter delay for 100 ms."""
    alpha_format: str | None = None
    alpha_options: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class VideoContainer:
    muxer: str
    codecs: tuple[str, ...]
    """The first is the default."""
    audio_encoder: str | None
    copied_audio_codecs: tuple[str, ...] | None
    """The codecs that players support, which are fewer than the muxer accepts. None allows any."""
    subtitle_encoder: str | None
    options: dict[str, str] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    """The file tags that the muxer writes."""
    track_flags: Disposition = Disposition.default
    holds_attachments: bool = False

    @property
    def is_animation(self) -> bool:
        return self.audio_encoder is None


# Each thread buffers frames, and x264 needs far less CPU time than the network.
_X264_THREADS = min(4, max(1, (os.process_cpu_count() or 1) // 2))
_NVENC_QUALITY = 21
_WEBP_MAX_SIDE = 16_383
CODECS = {
    "h264": VideoCodec(
        "libx264",
        {
            "preset": "superfast",
            "threads": str(_X264_THREADS),
            # These would nearly double the time, and save little on brushwork.
            "bf": "0",
            "coder": "cavlc",
            "weightp": "none",
            "partitions": "none",
            # Stylized frames are uniformly detailed, so rate control needs no lookahead analysis.
            # `crf`, if set, overrides this quantizer.
            "qp": "25",
            "sc_threshold": "0",
        },
        supports_crf=True,
        # Odd dimensions would need 4:4:4 chroma, which QuickTime and Safari cannot play.
        needs_even_size=True,
        max_side=16_384,
    ),
    "vp9": VideoCodec(
        "libvpx-vp9",
        {"deadline": "realtime", "cpu-used": "7", "row-mt": "1", "b": "0", "crf": "28"},
        supports_crf=True,
        alpha_format="yuva420p",
    ),
    "prores": VideoCodec(
        "prores_ks",
        {"profile": "hq"},
        pixel_format="yuv422p10le",
        alpha_format="yuva444p10le",
        alpha_options={"profile": "4444"},
    ),
    "gif": VideoCodec(
        "gif", {}, "pal8", time_base=Fraction(1, 100), min_delay=2, alpha_format="pal8"
    ),
    "webp": VideoCodec(
        "libwebp_anim",
        {"quality": "85"},
        "bgra",
        max_side=_WEBP_MAX_SIDE,
        time_base=Fraction(1, 1000),
        min_delay=11,
        alpha_format="bgra",
    ),
}
# MP4 also holds AC-3, E-AC-3 and ALAC, but Chromium plays a file with those silently.
_MP4_AUDIO_CODECS = ("aac", "mp3")
_PCM_CODECS = ("pcm_s16le", "pcm_s16be", "pcm_s24le", "pcm_s24be")
_TRACK_FLAGS = (
    Disposition.forced
    | Disposition.comment
    | Disposition.hearing_impaired
    | Disposition.visual_impaired
)
_FASTSTART = {"movflags": "+faststart"}
_MP4 = VideoContainer(
    "mp4",
    ("h264",),
    "aac",
    _MP4_AUDIO_CODECS,
    "mov_text",
    _FASTSTART,
    tags=ITUNES_TAGS,
    track_flags=_TRACK_FLAGS | Disposition.dub,
)
CONTAINERS = {
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mov": VideoContainer(
        "mov",
        ("h264", "prores"),
        "aac",
        (*_MP4_AUDIO_CODECS, *_PCM_CODECS, "ac3", "eac3", "alac"),
        "mov_text",
        _FASTSTART,
        tags=BASIC_TAGS,
    ),
    ".mkv": VideoContainer(
        "matroska",
        ("h264", "vp9", "prores"),
        "aac",
        None,
        "subrip",
        # A checksum would cover the H.264 level, which is corrected in the finished file.
        {"write_crc32": "0"},
        tags=ALL_TAGS,
        track_flags=_TRACK_FLAGS | Disposition.original,
        holds_attachments=True,
    ),
    ".webm": VideoContainer(
        "webm",
        ("vp9",),
        "libopus",
        ("opus", "vorbis"),
        "webvtt",
        tags=ALL_TAGS,
        track_flags=Disposition.forced,
    ),
    ".gif": VideoContainer("gif", ("gif",), None, (), None),
    ".webp": VideoContainer("webp", ("webp",), None, (), None),
}
IMAGE_FORMATS = {
    ".png": "PNG",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".webp": "WEBP",
    ".tif": "TIFF",
    ".tiff": "TIFF",
}
"""Pillow's name for the format of each suffix."""
IMAGE_SUFFIXES = tuple(IMAGE_FORMATS)
MAX_IMAGE_SIDES = {"JPEG": 65_500, "WEBP": _WEBP_MAX_SIDE}


def is_image_output(path: Path, *, is_still: bool) -> bool:
    """A single .webp file for many frames is an animation, not an image."""
    suffix = path.suffix.lower()
    is_animation = suffix == ".webp" and not is_still and not FRAME_NUMBER.search(path.name)
    return suffix in IMAGE_SUFFIXES and not is_animation


@dataclass(frozen=True, kw_only=True)
class Encoding:
    codec: str | None = None
    """h264, vp9, prores, gif or webp. None selects the default for the output's suffix."""
    crf: int | None = None
    """Lower is better and larger."""

    def __post_init__(self) -> None:
        if self.codec is not None and self.codec not in CODECS:
            raise OptionError(f"`codec` is {self.codec!r}; choose from {', '.join(CODECS)}")
        if self.crf is not None and not 1 <= self.crf <= 51:
            raise OptionError(f"`crf` is {self.crf}; give a number from 1 to 51")

    @property
    def default_suffix(self) -> str:
        """The suffix of a video output that has no given name."""
        suffixes = {"vp9": ".webm", "prores": ".mov", "gif": ".gif", "webp": ".webp"}
        return suffixes.get(self.codec or "", ".mp4")

    def select_pixel_format(self, output: Path) -> PixelFormat:
        """Return NV12 if the codec subsamples chroma as NV12 does, and RGB otherwise."""
        _, codec = self.select_format(output)
        return PixelFormat.NV12 if codec.pixel_format == "yuv420p" else PixelFormat.RGB

    def select_nvenc_codec(self, output: Path) -> VideoCodec | None:
        """Return the NVENC equivalent of the selected codec, if there is one."""
        _, codec = self.select_format(output)
        if codec.encoder != "libx264":
            return None
        options = {"preset": "p4", "rc": "vbr", "b": "0", "cq": str(self.crf or _NVENC_QUALITY)}
        return replace(codec, encoder="h264_nvenc", options=options)

    def select_format(self, output: Path) -> tuple[VideoContainer, VideoCodec]:
        container = CONTAINERS.get(output.suffix.lower())
        if not container:
            suffixes = ", ".join(dict.fromkeys([*CONTAINERS, *IMAGE_SUFFIXES]))
            raise OutputError(
                f"cannot infer a format from {output}; end the name in one of {suffixes}"
            )
        if self.codec and self.codec not in container.codecs:
            raise OptionError(
                f"a {output.suffix} file cannot hold {self.codec}; "
                f"use {' or '.join(container.codecs)}, or another suffix"
            )
        codec = CODECS[self.codec or container.codecs[0]]
        if self.crf and codec.supports_crf:
            codec = replace(codec, options=codec.options | {"crf": str(self.crf)})
        return container, codec


DEFAULT_ENCODING = Encoding()
