"""Detect a truncated file, which FFmpeg reads to its last byte without an error.

Sizes are compared, not durations: the last frame of a complete file may have any duration. A
recorder that is killed leaves its headers without a size, and such a file is not truncated.
"""

import re
import struct
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, NamedTuple

import av.container

# The largest Ogg page, and the largest run-in of an MXF file, fit in this.
_PROBE_SIZE = 2**17
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_UNKNOWN_RIFF_SIZE = 0xFFFFFFFF
# An OpenDML super index, up to its first entry. The group is the number of entries.
_AVI_SUPER_INDEX = re.compile(rb"indx.{4}\x04\0\0\0(.{4}).{16}", re.DOTALL)
_MXF_HEADER_PARTITION = re.compile(
    rb"\x06\x0e\x2b\x34\x02\x05\x01\x01\x0d\x01\x02\x01\x01\x02.\0(.)", re.DOTALL
)
_FLV_FILE_SIZE = re.compile(rb"\0\x08filesize\0(.{8})", re.DOTALL)
_ASF_BROADCAST_FLAGS = re.compile(
    rb"\xa1\xdc\xab\x8c\x47\xa9\xcf\x11\x8e\xe4\0\xc0\x0c\x20\x53\x65.{72}(.)", re.DOTALL
)
_PS_PACK_HEADER = b"\0\0\1\xba"
_PS_PACKET_HEADER = re.compile(rb"\0\0\x01[\xbb-\xff](..)", re.DOTALL)
# The packet size and the offset of the sync byte: plain, with a timestamp, and with parity bytes.
_TS_LAYOUTS = ((188, 0), (192, 4), (204, 0))
_TS_SYNC_BYTE = 0x47
_TS_PROBE_PACKET_COUNT = 8


class PacketExtent(NamedTuple):
    position: int | None
    size: int
    is_corrupt: bool
    """FFmpeg sets this if the file ends before the packet does."""


def is_truncated(
    path: Path, container: av.container.InputContainer, last_packet: PacketExtent | None
) -> bool:
    demuxer, file_size = container.format.name.split(",")[0], path.stat().st_size
    if demuxer == "mov":
        last_entries = (
            stream.index_entries[-1] for stream in container.streams if stream.index_entries
        )
        return any(entry.pos + entry.size > file_size for entry in last_entries)
    with path.open("rb") as file:
        if read_declared_size := _SIZE_READERS.get(demuxer):
            return file_size < read_declared_size(file, file.read(_PROBE_SIZE))
        if ends_inside_packet := _TAIL_CHECKS.get(demuxer):
            file.seek(max(0, file_size - _PROBE_SIZE))
            return ends_inside_packet(file.read())
    if not last_packet:
        return False
    # This demuxer discards an incomplete frame.
    if demuxer == "yuv4mpegpipe" and last_packet.position is not None:
        return file_size - last_packet.position - last_packet.size > len(b"FRAME\n")
    return last_packet.is_corrupt


def _read_avi_size(file: BinaryIO, header: bytes) -> int:
    """Past 1 GiB, an AVI is a series of RIFF chunks, which a super index points into."""
    end = 0
    while file.seek(end) == end and (chunk := file.read(8)).startswith(b"RIFF"):
        if (size := int.from_bytes(chunk[4:], "little")) == _UNKNOWN_RIFF_SIZE:
            return 0
        end += 8 + size + size % 2
    # Some muxers omit the last padding byte.
    end -= 1
    for index in _AVI_SUPER_INDEX.finditer(header.partition(b"movi")[0]):
        last_entry = index.end() + 16 * (int.from_bytes(index[1], "little") - 1)
        if index.end() <= last_entry <= len(header) - 16:
            end = max(end, struct.unpack_from("<Q", header, last_entry)[0])
    return end


def _read_matroska_size(file: BinaryIO, header: bytes) -> int:
    if not (field := header.partition(_MATROSKA_SEGMENT)[2]):
        return 0
    length = 9 - field[0].bit_length()
    unknown_size: int = 2 ** (7 * length) - 1
    size = int.from_bytes(field[:length]) & unknown_size
    return 0 if size == unknown_size else len(header) - len(field) + length + size


def _read_mxf_size(file: BinaryIO, header: bytes) -> int:
    """Return the position of the footer partition, which follows all the essence."""
    if not (partition := _MXF_HEADER_PARTITION.search(header)):
        return 0
    first_length_byte = partition[1][0]
    fields = partition.end() + (first_length_byte & 0x7F if first_length_byte & 0x80 else 0)
    return partition.start() + int.from_bytes(header[fields + 24 : fields + 32])


def _read_asf_size(file: BinaryIO, header: bytes) -> int:
    """Return the end of the data object, which follows the header object."""
    if (flags := _ASF_BROADCAST_FLAGS.search(header)) and flags[1][0] & 1:
        return 0
    header_size = int.from_bytes(header[16:20], "little")
    file.seek(header_size + 16)
    return header_size + int.from_bytes(file.read(8), "little")


def _read_flv_size(file: BinaryIO, header: bytes) -> float:
    field = _FLV_FILE_SIZE.search(header)
    return float(struct.unpack(">d", field[1])[0]) if field else 0


def _ends_inside_ts_packet(tail: bytes) -> bool:
    """A recorder writes whole packets. A tail without sync bytes is padding or a trailer."""
    remainders = [
        (len(probe) - phase + sync_offset) % size
        for size, sync_offset in _TS_LAYOUTS
        if len(probe := tail[-size * _TS_PROBE_PACKET_COUNT :]) >= 3 * size
        for phase in range(size)
        if set(probe[phase::size]) == {_TS_SYNC_BYTE}
    ]
    return bool(remainders) and 0 not in remainders


def _ends_inside_ps_packet(tail: bytes) -> bool:
    """Follow the packet lengths from the last pack header of an MPEG program stream."""
    if (start := tail.rfind(_PS_PACK_HEADER, 0, -14)) < 0:
        return False
    is_mpeg2 = tail[start + 4] >> 6 == 1
    end = start + (14 + (tail[start + 13] & 7) if is_mpeg2 else 12)
    while packet := _PS_PACKET_HEADER.match(tail, end):
        end = packet.end() + int.from_bytes(packet[1])
    return end > len(tail)


def _ends_inside_ogg_page(tail: bytes) -> bool:
    """A page has a 27-byte header, which ends with the length of its table of segment sizes."""
    if (start := tail.rfind(b"OggS\0")) < 0:
        return False
    page = tail[start:]
    return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])


# Each returns the minimum file size that the headers declare, or 0 if they declare none.
_SIZE_READERS: dict[str, Callable[[BinaryIO, bytes], float]] = {
    "avi": _read_avi_size,
    "matroska": _read_matroska_size,
    "mxf": _read_mxf_size,
    "asf": _read_asf_size,
    "flv": _read_flv_size,
    "live_flv": _read_flv_size,
}
_TAIL_CHECKS = {
    "mpegts": _ends_inside_ts_packet,
    "mpeg": _ends_inside_ps_packet,
    "ogg": _ends_inside_ogg_page,
}
