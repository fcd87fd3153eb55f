"""Test which backends and devices work on this machine."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from steadybrush.common.errors import BackendError, DeviceError, SteadybrushError
from steadybrush.pipeline.backends import BACKENDS
from steadybrush.pipeline.backends.cuda import select_device
from steadybrush.pipeline.backends.loader import StyleLoader
from steadybrush.pipeline.backends.verification import (
    TEST_SIZE,
    TOLERANCE_LEVELS,
    measure_difference,
)
from steadybrush.pipeline.media.formats import DEFAULT_ENCODING
from steadybrush.pipeline.sinks.video_encoder import can_open_encoder
from steadybrush.pipeline.sinks.virtual_camera import open_virtual_camera
from steadybrush.pipeline.sources.live.devices import MediaType, list_devices
from steadybrush.styles.bundled import DEFAULT_STYLE
from steadybrush.styles.file import load_style


@dataclass(frozen=True)
class Check:
    name: str
    works: bool
    detail: str
    """What was found, or the cause and the remedy."""


def diagnose() -> Iterator[Check]:
    """Compare each backend with fp32 on the CPU, then test the encoder and the devices."""
    checks: dict[str, Callable[[], str]] = {
        name: partial(_check_backend, name)
        for name, backend in BACKENDS.items()
        if not backend.by_name_only
    }
    checks |= {
        "nvenc": _check_nvenc,
        "cameras": partial(_check_devices, "video"),
        "microphones": partial(_check_devices, "audio"),
        "virtual-camera": _check_virtual_camera,
    }
    for name, run_check in checks.items():
        try:
            yield Check(name, True, run_check())
        except SteadybrushError as error:
            yield Check(name, False, str(error))


def _check_backend(name: str) -> str:
    device_name = select_device(0) if BACKENDS[name].uses_gpu else "the CPU"
    style = load_style(DEFAULT_STYLE)
    precision = StyleLoader(style, name, "auto").precision
    levels = measure_difference(style, style, TEST_SIZE, backend=name)
    if not levels <= TOLERANCE_LEVELS[precision]:
        raise BackendError(
            f"its {precision} result is {levels:.1f} levels from the CPU's; "
            "use `precision='fp32'` or another `backend`"
        )
    return f"{precision} on {device_name}, {levels:.1f} levels from fp32 on the CPU"


def _check_nvenc() -> str:
    codec = DEFAULT_ENCODING.select_nvenc_codec(Path("test.mp4"))
    if not codec or not can_open_encoder(codec, (1280, 720)):
        raise DeviceError("no GPU here has it, so x264 encodes")
    return "opens for H.264"


def _check_devices(media_type: MediaType) -> str:
    if not (devices := list_devices(media_type)):
        raise DeviceError("none found; plug one in, and check that this user may open it")
    return "; ".join(f"{index}: {device.name}" for index, device in enumerate(devices))


def _check_virtual_camera() -> str:
    with open_virtual_camera((640, 480), 30) as camera:
        return camera.device_name
