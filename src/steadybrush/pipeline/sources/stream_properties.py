"""What a video stream and its first frame declare about their display."""

import re
import struct
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Self

import av
from av.packet import PktSideDataT
from av.sidedata.sidedata import Type as SideData
from av.stream import Disposition
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc

from steadybrush.common.errors import InputError
from steadybrush.pipeline.media.color_space import (
    UNSPECIFIED,
    Chromaticities,
    ColorSpace,
    are_valid_chromaticities,
)
from steadybrush.pipeline.media.frame import Size
from steadybrush.pipeline.media.icc import is_gray_profile, read_icc_color_space
from steadybrush.pipeline.media.stream import Packet
from steadybrush.pipeline.media.timestamps import to_fraction

type Crop = tuple[int, int, int, int]
"""Left, top, width and height."""

_FRAME_SIDE_DATA: dict[PktSideDataT, SideData] = {
    "display_matrix": SideData.DISPLAYMATRIX,
    "icc_profile": SideData.ICC_PROFILE,
}
# The first field of AVStereo3D is 0 for 2D and 8 for an undeclared packing.
_UNPACKED_STEREO_TYPES = (0, 8)
_FLOAT_FORMAT_SUFFIXES = ("f16le", "f16be", "f32le", "f32be")
_EXR_CHROMATICITIES = re.compile(rb"chromaticities\0chromaticities\0\x20\0\0\0(.{32})", re.DOTALL)
# Common writers of these formats declare linear light for any image, and viewers ignore that.
_MISLABELED_CODECS = ("dpx", "qoi")
# The rows above and below the clean aperture of HD television.
_HD_OVERSCAN_ROW_COUNT = 9


@dataclass(frozen=True, kw_only=True)
class StreamProperties:
    pixel_aspect: Fraction = Fraction(1)
    side_data: dict[PktSideDataT, bytes] = field(default_factory=dict)
    color_tags: tuple[int, int, int, int] = (UNSPECIFIED, 0, UNSPECIFIED, UNSPECIFIED)
    """The container's matrix, range, transfer function and primaries."""
    chromaticities: Chromaticities | None = None
    codec_name: str = ""
    is_multilayer: bool = False

    @classmethod
    def from_stream(cls, stream: av.VideoStream) -> Self:
        """Call before decoding: a decoder overwrites the container's color tags."""
        codec = stream.codec_context
        return cls(
            pixel_aspect=to_fraction(stream.sample_aspect_ratio),
            side_data=codec.coded_side_data,
            color_tags=(
                codec.colorspace,
                codec.color_range,
                codec.color_trc,
                codec.color_primaries,
            ),
            codec_name=codec.name,
            is_multilayer=bool(stream.disposition & Disposition.multilayer),
        )

    @property
    def is_premultiplied(self) -> bool:
        return self.codec_name == "exr"

    def add_first_frame(self, frame: av.VideoFrame) -> Self:
        """Return these properties with those that only the bitstream declares."""
        side_data = {
            name: bytes(value)
            for name, side_data_type in _FRAME_SIDE_DATA.items()
            if (value := frame.side_data.get(side_data_type)) is not None
        }
        return replace(self, side_data=self.side_data | side_data)

    def add_exr_header(self, packet: Packet) -> Self:
        """FFmpeg ignores the chromaticities, which ACES files rely on."""
        match = _EXR_CHROMATICITIES.search(memoryview(packet)[: 2**16])
        if match and are_valid_chromaticities(values := struct.unpack("<8f", match[1])):
            return replace(self, chromaticities=values)
        return self

    def fill_color_tags(self, frame: av.VideoFrame) -> None:
        """Give `frame` the container's value of each tag that its bitstream leaves out."""
        matrix, color_range, transfer, primaries = self.color_tags
        if frame.colorspace == UNSPECIFIED:
            frame.colorspace = matrix
        if frame.color_range == ColorRange.UNSPECIFIED:
            frame.color_range = color_range
        if frame.color_trc == UNSPECIFIED:
            frame.color_trc = transfer
        if frame.color_primaries == UNSPECIFIED:
            frame.color_primaries = primaries

    def get_color_space(self, frame: av.VideoFrame) -> ColorSpace:
        # FFmpeg's scaler converts digital cinema's XYZ to sRGB by itself.
        if frame.format.name.startswith("xyz"):
            return ColorSpace()
        transfer = frame.color_trc
        if frame.format.name.endswith(_FLOAT_FORMAT_SUFFIXES):
            transfer = ColorTrc.LINEAR if transfer == UNSPECIFIED else transfer
        elif transfer == ColorTrc.LINEAR and self.codec_name in _MISLABELED_CODECS:
            transfer = UNSPECIFIED
        color_space = ColorSpace.from_tags(transfer, frame.color_primaries)
        profile, is_gray = self.side_data.get("icc_profile"), len(frame.format.components) < 3
        if profile and (is_gray or not is_gray_profile(profile)) and not color_space.is_hdr:
            return read_icc_color_space(profile)
        return replace(color_space, primaries=self.chromaticities or color_space.primaries)

    def get_crop(self, size: Size) -> Crop | None:
        """Return the container's crop, which decoders do not apply, if it fits in `size`."""
        if len(margins := self.side_data.get("frame_cropping", b"")) < 16:
            return None
        top, bottom, left, right = struct.unpack_from("<4I", margins)
        # Broadcast cameras mark this margin as overscan, and editors keep it.
        if size[1] in (720, 1080) and top == bottom == _HD_OVERSCAN_ROW_COUNT:
            return None
        width, height = size[0] - left - right, size[1] - top - bottom
        return (left, top, width, height) if width > 0 and height > 0 else None

    def check_dolby_vision(self, frame: av.VideoFrame, *, name: object) -> None:
        """Refuse the profiles whose base layer only a Dolby Vision decoder can display."""
        if len(record := self.side_data.get("dovi_conf", b"")) >= 8:
            profile, compatibility_id = record[2], record[7]
            is_proprietary = profile == 5 or (profile in (10, 20) and compatibility_id == 0)
        else:
            # The other profiles are limited range, and declare their base layer's primaries.
            is_proprietary = (
                frame.color_range == ColorRange.JPEG
                and frame.color_primaries not in (ColorPrimaries.BT709, ColorPrimaries.BT2020)
                and frame.side_data.get(SideData.DOVI_METADATA) is not None
            )
        if is_proprietary:
            raise InputError(
                f"{name} is Dolby Vision with no HDR10, HLG or SDR base layer, as in profile 5; "
                "export it as HDR10 or SDR"
            )

    def list_notes(self, first: av.VideoFrame) -> list[str]:
        """Name what the bitstream gives a player, and the output does not carry.

        A sink names what the container's side data declares.
        """
        notes = []
        stereo = first.side_data.get(SideData.STEREO3D)
        is_packed = stereo and struct.unpack_from("=i", stereo)[0] not in _UNPACKED_STEREO_TYPES
        if is_packed and "stereo_3d" not in self.side_data:
            notes.append("stereo 3D metadata left out: both views were stylized as one flat image")
        # A second layer that holds alpha is decoded.
        if self.is_multilayer and len(first.format.components) < 4:
            notes.append("further layers of the video, such as a second view, left out")
        if first.side_data.get(SideData.A53_CC):
            notes.append("closed captions in the video stream left out")
        return notes
