"""Open a media file with FFmpeg, and select its video stream."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

import av
import av.container
from av.codec.hwaccel import HWAccel
from av.stream import Disposition

from steadybrush.common.errors import InputError, format_error
from steadybrush.pipeline.media.frame import MAX_PIXELS, check_size
from steadybrush.pipeline.sources.camera_raw import RAW_CODECS, create_camera_raw_error

# These render any text file as terminal art.
_TEXT_DEMUXERS = {"tty", "bin", "xbin", "adf", "idf"}
# These open other files or sockets while they read the header, and may wait for them forever.
_REFERENCE_DEMUXERS = {"concat", "hls", "dash", "imf", "sdp", "rtp", "rtsp", "sap", "vobsub", "mlv"}
# FFmpeg checks this list after it has detected the format, and before it reads the header.
_FORMAT_WHITELIST = ",".join(av.formats_available - _TEXT_DEMUXERS - _REFERENCE_DEMUXERS)
_TEXT_PROBE_SIZE = 1024


def open_container(path: Path, device_index: int | None = None) -> av.container.InputContainer:
    """With `device_index`, decode on NVDEC if it opens and supports the codec and profile."""
    if device_index is not None:
        with suppress(InputError, RuntimeError):
            hwaccel = HWAccel("cuda", str(device_index), allow_software_fallback=True)
            return _open_file(path, hwaccel)
    return _open_file(path, None)


def select_video_stream(container: av.container.InputContainer, name: object) -> av.VideoStream:
    if not (streams := list_video_streams(container)):
        raise InputError(f"{name} has no video in it; give a video or an image")
    stream = max(streams, key=lambda stream: bool(stream.disposition & Disposition.default))
    if container.format.name == "ico":
        stream = max(streams, key=lambda icon: icon.codec_context.width)
    if stream.disposition & Disposition.dependent:
        raise InputError(f"{name} is an image stored in tiles; export it as PNG")
    if not stream.codec_context:
        raise InputError(
            f"{name} uses a codec that FFmpeg lacks ({container.format.long_name}); "
            "export it as H.264 or PNG"
        )
    if stream.codec_context.name in RAW_CODECS:
        raise create_camera_raw_error(name)
    check_size(stream.codec_context.width, stream.codec_context.height, name=name)
    return stream


def list_video_streams(container: av.container.InputContainer) -> list[av.VideoStream]:
    """Cover art is excluded."""
    streams = container.streams.video
    return [stream for stream in streams if not stream.disposition & Disposition.attached_pic]


def list_audio_streams(container: av.container.InputContainer) -> list[av.AudioStream]:
    """Streams that FFmpeg cannot decode are excluded."""
    return [stream for stream in container.streams.audio if stream.codec_context]


def count_video_packets(path: Path, stream_index: int, *, max_count: int) -> int:
    """Demux a second copy of the file, without decoding it."""
    with open_container(path) as container:
        packet_count = 0
        # The reader of the first copy reports damage.
        with suppress(av.FFmpegError):
            packets = container.demux(container.streams[stream_index])
            for _ in islice((packet for packet in packets if packet.size), max_count):
                packet_count += 1
        return packet_count


def _open_file(path: Path, hwaccel: HWAccel | None) -> av.container.InputContainer:
    try:
        # The prefix keeps a colon in the name from being parsed as a protocol.
        container: av.container.InputContainer = av.open(
            f"file:{path}",
            container_options={"protocol_whitelist": "file", "format_whitelist": _FORMAT_WHITELIST},
            # With patterns enabled, an image named 100%d.tga would be opened as a sequence.
            options={"max_pixels": str(MAX_PIXELS), "pattern_type": "none"},
            hwaccel=hwaccel,
        )
    except av.FFmpegError as error:
        if _is_text(path):
            raise InputError(
                f"{path} is not a video or image: it is text or a playlist; give a media file"
            ) from error
        raise InputError(
            f"{path} is not a video or image, or is truncated ({format_error(error)}); "
            "check that it opens in a player"
        ) from error
    return container


def _is_text(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return all(byte >= 0x20 or byte in b"\t\n\r" for byte in file.read(_TEXT_PROBE_SIZE))
    return False
