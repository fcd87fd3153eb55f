"""Send frames to a virtual camera, for OBS and video calls."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from steadybrush.common.errors import DeviceError, format_error
from steadybrush.common.optional_imports import guard_imports
from steadybrush.pipeline.media.color import convert_frame
from steadybrush.pipeline.media.frame import Frame, PixelFormat, Size
from steadybrush.pipeline.media.stream import MediaItem

_DRIVER_REMEDIES = {
    "darwin": "install OBS, and start and stop its virtual camera once",
    "win32": "install OBS, and close its own virtual camera",
}
_LINUX_REMEDY = "install v4l2loopback, and run sudo modprobe v4l2loopback exclusive_caps=1"


class VirtualCameraSink:
    def __init__(self, camera: Any) -> None:
        self.device_name = str(camera.device)
        self._camera = camera

    def write(self, item: MediaItem) -> None:
        if isinstance(item, Frame):
            camera, rgb = self._camera, convert_frame(item, PixelFormat.RGB).pixels
            camera.send(np.ascontiguousarray(rgb[: camera.height, : camera.width]))


@contextmanager
def open_virtual_camera(size: Size, frame_rate: float) -> Iterator[VirtualCameraSink]:
    """Odd dimensions are cropped to even ones."""
    with guard_imports("virtual-camera", purpose="`virtual_camera`"):
        import pyvirtualcam
    try:
        camera = pyvirtualcam.Camera(size[0] // 2 * 2, size[1] // 2 * 2, frame_rate)
    except RuntimeError as error:
        raise DeviceError(
            f"cannot start a virtual camera ({format_error(error)}); "
            f"{_DRIVER_REMEDIES.get(sys.platform, _LINUX_REMEDY)}"
        ) from error
    with camera:
        yield VirtualCameraSink(camera)
