"""List, find and open cameras and microphones."""

import errno
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import av
import av.container
import av.device

from steadybrush.common.errors import DeviceError, format_error
from steadybrush.pipeline.media.frame import Size
from steadybrush.pipeline.sources.live.alsa import configure_alsa, format_alsa_name, is_direct_pcm

MediaType = Literal["video", "audio"]

_DRIVERS = {
    "video": {"darwin": "avfoundation", "win32": "dshow"}.get(sys.platform, "v4l2"),
    "audio": {"darwin": "avfoundation", "win32": "dshow"}.get(sys.platform, "alsa"),
}
# AVFoundation opens only the maximum of one of the device's frame rate ranges, to within 0.01 fps.
_AVFOUNDATION_FRAME_RATES = (
    "30",
    "30000/1001",
    "60",
    "60000/1001",
    "50",
    "25",
    "24",
    "20",
    "15",
    "10",
)
# In ms. dshow's default of about 500 would delay the recorded audio by as much.
_MICROPHONE_OPTIONS = {"dshow": {"audio_buffer_size": "40"}}
_PERMISSION_REMEDIES = {
    "linux": "add your user to the video and audio groups, and log in again",
    "darwin": "allow your terminal under System Settings, Privacy & Security",
    "win32": "allow desktop apps under Settings, Privacy & security",
}


@dataclass(frozen=True)
class Device:
    address: str
    """FFmpeg's identifier."""
    name: str
    is_screen: bool = False


def list_devices(media_type: MediaType) -> list[Device]:
    """Screens are excluded, so that no index selects one."""
    return [device for device in _enumerate_devices(media_type) if not device.is_screen]


def _enumerate_devices(media_type: MediaType) -> list[Device]:
    driver = _DRIVERS[media_type]
    if driver == "alsa" and not configure_alsa():
        return []
    try:
        entries = av.device.enumerate_input_devices(driver)
    except av.FFmpegError, ValueError:
        return []
    if driver == "v4l2":
        # FFmpeg returns them in directory order, not in numeric order.
        entries.sort(key=lambda entry: (len(entry.name), entry.name))
    # Only dshow and avfoundation list both media types, and only they report the type.
    return [
        _describe_device(driver, entry.name, entry.description)
        for entry in entries
        if (media_type in entry.media_types or not entry.media_types) and entry.name != "null"
    ]


def _describe_device(driver: str, address: str, description: str) -> Device:
    if driver == "alsa":
        return Device(address, format_alsa_name(address, description))
    if driver == "avfoundation":
        is_screen = bool(re.fullmatch(r"Capture screen \d+", description))
        return Device(address, description.partition("  [uid:")[0], is_screen=is_screen)
    return Device(address, description)


def find_device(query: str, media_type: MediaType) -> Device:
    """`query` is an index, an address, or part of a name. It selects a screen only by that word."""
    entries = _enumerate_devices(media_type)
    devices = [device for device in entries if not device.is_screen]
    noun = "camera" if media_type == "video" else "microphone"
    if query.isdecimal():
        matches = devices[int(query) :]
    else:
        matches = [device for device in devices if query == device.address]
        candidates = entries if "screen" in query.casefold() else devices
        matches += sorted(
            (device for device in candidates if query.casefold() in device.name.casefold()),
            key=lambda device: is_direct_pcm(device.address),
        )
    if matches:
        return matches[0]
    # Enumeration omits a device that cannot be opened, and opening it reports the cause.
    node = f"/dev/video{query}" if query.isdecimal() and not devices else query
    if media_type == "video" and Path(node).is_char_device():
        return Device(node, node)
    if not devices and query.isdecimal():
        raise DeviceError(f"found no {noun}; plug one in, or name a video file or a stream's URL")
    names = ", ".join(f"{index} ({device.name})" for index, device in enumerate(devices))
    raise DeviceError(
        f"{query!r} is not a file, a stream's URL or a {noun}; "
        + (f"choose from {names}" if names else f"check the name, as there is no {noun} here")
    )


def open_device(
    device: Device, media_type: MediaType, camera_size: Size
) -> av.container.InputContainer:
    driver, is_camera = _DRIVERS[media_type], media_type == "video"
    address = device.address
    if driver == "dshow":
        address = f"{media_type}={address}"
    elif driver == "avfoundation":
        index = _find_current_index(device, media_type)
        address = f"{index}:none" if is_camera else f"none:{index}"
    modes = [_MICROPHONE_OPTIONS.get(driver, {})]
    for mode in _list_camera_modes(driver, camera_size) if is_camera else modes:
        try:
            container: av.container.InputContainer = av.open(address, format=driver, options=mode)
            return container
        except av.FFmpegError as error:
            last_error = error
    raise _create_device_error(device.name, last_error) from last_error


def _find_current_index(device: Device, media_type: MediaType) -> str:
    """AVFoundation gives an unplugged device's index to the next one, which may be a screen."""
    indices = [
        entry.address for entry in _enumerate_devices(media_type) if entry.name == device.name
    ]
    if not indices:
        raise DeviceError(f"{device.name} is not connected; plug it in")
    return device.address if device.address in indices else indices[0]


def _list_camera_modes(driver: str, size: Size) -> list[dict[str, str]]:
    """In order of preference. Many webcams reach 30 fps at 720p only as MJPEG.

    v4l2 must be asked for MJPEG. dshow takes any format that has the size and the frame rate.
    """
    exact_size = {"video_size": f"{size[0]}x{size[1]}"}
    rates = _AVFOUNDATION_FRAME_RATES if driver == "avfoundation" else ("30",)
    modes = [{"framerate": rate} | options for options in (exact_size, {}) for rate in rates]
    compressed = [modes[0] | {"input_format": "mjpeg"}] if driver == "v4l2" else []
    return [*compressed, *modes, {}]


def _create_device_error(name: str, error: av.FFmpegError) -> DeviceError:
    remedy = _PERMISSION_REMEDIES.get(sys.platform, _PERMISSION_REMEDIES["linux"])
    if error.errno == errno.EBUSY:
        return DeviceError(f"{name} is in use; close the program that has it, such as a call")
    if error.errno in (errno.EACCES, errno.EPERM):
        return DeviceError(f"permission to use {name} was denied; {remedy}")
    # macOS and Windows report both cases as a generic I/O error.
    return DeviceError(
        f"cannot open {name}: {format_error(error)}; close any program that uses it, or {remedy}"
    )
