"""Inputs with exact samples and metadata, and a reader that also returns a source's notes."""

import struct
from fractions import Fraction

import av
import numpy as np

from steadybrush import Excerpt
from steadybrush.pipeline.media.frame import PixelFormat
from steadybrush.pipeline.sources.base import read_frames
from steadybrush.pipeline.sources.files import open_source

# ITU-R BT.2087's matrix for linear light.
BT709_TO_BT2020 = np.array(
    [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
)


def read_source(path, pixel_format=PixelFormat.RGB, **excerpt):
    """Return the frames of `path`, and its notes."""
    notes = []
    with open_source(path, Excerpt(**excerpt), on_note=notes.append) as source:
        return list(read_frames(source, pixel_format)), notes


def read_color(path):
    """Return the mean RGB of the first frame."""
    return read_source(path)[0][0].pixels.mean((0, 1))


def encode_pq(light):
    """SMPTE ST 2084, with `light` at 1 for 203 nits."""
    power = (np.asarray(light) * 203 / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def create_solid_frame(values, pixel_format, size=(32, 16)):
    """Return a planar frame in which each plane has one value."""
    frame = av.VideoFrame(*size, pixel_format)
    bit_count = frame.format.components[0].bits
    dtype = np.float32 if bit_count == 32 else np.uint8 if bit_count == 8 else np.uint16
    for plane, value in zip(frame.planes, values, strict=True):
        plane.update(np.full(plane.buffer_size // np.dtype(dtype).itemsize, value, dtype))
    return frame


def write_frames(path, frames, codec="ffv1", options=None, **tags):
    """Encode `frames` in their own pixel format. `tags` are attributes of the encoder."""
    with av.open(f"file:{path}", "w") as output:
        stream = output.add_stream(codec, 25, options or {})
        encoder, first = stream.codec_context, frames[0]
        encoder.width, encoder.height = first.width, first.height
        encoder.pix_fmt = first.format.name
        for name, value in tags.items():
            setattr(encoder, name, value)
        for index, frame in enumerate(frames):
            frame.pts, frame.time_base = index, Fraction(1, 25)
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return path


def append_to_sample_entry(path, box_type, payload):
    """Add a box to the first sample entry of an MP4 or MOV whose index follows its data."""
    content, box = bytearray(path.read_bytes()), struct.pack(">I4s", 8 + len(payload), box_type)
    offsets = [content.rindex(b"moov") - 4]
    for name in (b"trak", b"mdia", b"minf", b"stbl", b"stsd"):
        offsets.append(content.index(name, offsets[-1]) - 4)
    offsets.append(offsets[-1] + 16)
    for offset in offsets:
        (size,) = struct.unpack_from(">I", content, offset)
        struct.pack_into(">I", content, offset, size + len(box + payload))
    content[offset + size : offset + size] = box + payload
    path.write_bytes(content)
    return path


def create_icc_profile(color_space, gamma):
    """Return a version 2 profile, "GRAY" or "RGB ", with sRGB's primaries."""

    def pack_xyz(*values):
        return b"XYZ " + struct.pack(">4x3i", *(round(value * 65536) for value in values))

    curve, white = (
        b"curv" + struct.pack(">4xIH2x", 1, round(256 * gamma)),
        pack_xyz(0.9642, 1, 0.8249),
    )
    tags = {b"wtpt": white, b"kTRC": curve}
    if color_space == "RGB ":
        tags = {
            b"wtpt": white,
            b"rXYZ": pack_xyz(0.4361, 0.2225, 0.0139),
            b"gXYZ": pack_xyz(0.3851, 0.7169, 0.0971),
            b"bXYZ": pack_xyz(0.1431, 0.0606, 0.7141),
        } | dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), curve)
    table, offset = struct.pack(">I", len(tags)), 132 + 12 * len(tags)
    for signature, value in tags.items():
        table += struct.pack(">4sII", signature, offset, len(value))
        offset += len(value)
    fields = (offset, 0x02100000, b"mntr", color_space.encode(), b"XYZ ", b"acsp", white[8:])
    return struct.pack(">I4xI4s4s4s12x4s28x12s48x", *fields) + table + b"".join(tags.values())
