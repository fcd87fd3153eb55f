"""Compile the bundled styles into the cache in idle time, so that a change of style is fast.

It runs as a subprocess, because a low-priority thread could be preempted while it holds the GIL.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from steadybrush.pipeline.backends.loader import StyleLoader
from steadybrush.pipeline.backends.openvino.backend import OpenVino
from steadybrush.pipeline.media.frame import PixelFormat, Size
from steadybrush.styles.file import list_styles


class Precompiler:
    def __init__(self) -> None:
        self._size: Size | None = None
        self._process: subprocess.Popen[bytes] | None = None

    def start(self, size: Size, precision: str, pixel_format: PixelFormat) -> None:
        """Start to compile for `size`, unless that has been started before."""
        if size == self._size:
            return
        self.stop()
        self._size = size
        # -P keeps the working directory's files from being imported.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, precision, pixel_format, *map(str, size)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "IDLE_PRIORITY_CLASS", 0),
            # If this process is killed while the child is stopped, POSIX sends SIGHUP to the
            # orphaned process group.
            process_group=None if sys.platform == "win32" else 0,
        )
        if sys.platform != "win32":
            os.setpriority(os.PRIO_PROCESS, self._process.pid, 19)
        if sys.platform == "linux":
            # At nice 19 alone, the scheduler does not preempt it for inference at once.
            with suppress(OSError):  # Some sandboxes refuse.
                os.sched_setscheduler(self._process.pid, os.SCHED_IDLE, os.sched_param(0))

    @contextmanager
    def pause(self) -> Iterator[None]:
        """OpenVINO's threads yield between layers, which gives a core even to an idle process."""
        if sys.platform == "win32" or not (process := self._process):
            yield
            return
        process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            process.send_signal(signal.SIGCONT)

    def stop(self) -> bool:
        """Return whether it was still running. `start` restarts it only for another size."""
        if not (process := self._process) or process.poll() is not None:
            return False
        process.kill()
        process.wait()
        return True


if __name__ == "__main__":
    _, precision, pixel_format, width, height = sys.argv
    for style in list_styles():
        is_nv12 = pixel_format == PixelFormat.NV12 and style.supports_nv12
        StyleLoader(style, OpenVino.name, precision).load((int(width), int(height)), nv12=is_nv12)
