"""A silent camera, simulated by a pipe: FFmpeg's read of either cannot be interrupted."""

import io
import os
import signal
import subprocess
import sys
import threading
import time

import av
import pytest
from PIL import Image
from support import media
from support.servers import run_in_background, wait_until

from steadybrush import SteadybrushError, live
from steadybrush.pipeline.sources.live import connection, inputs, reader
from steadybrush.pipeline.sources.live.devices import Device

SCRIPT = """
import av
from steadybrush.cli import main
from steadybrush.pipeline.sources.live import devices, inputs
inputs.find_device = lambda *_: devices.Device("pipe:0", "Desk Cam")
inputs.open_device = lambda *_: av.open("pipe:0", "r", "mjpeg", {"probesize": "32"})
main()
"""


def encode_frames(count):
    Image.fromarray(media.create_scene(64, 48)).save(jpeg := io.BytesIO(), "JPEG")
    return jpeg.getvalue() * count


@pytest.fixture
def camera_pipe(monkeypatch):
    """The file that the camera's data is written to."""
    read_descriptor, write_descriptor = os.pipe()
    monkeypatch.setattr(inputs, "find_device", lambda *_: Device("pipe", "Desk Cam"))
    monkeypatch.setattr(
        inputs,
        "open_device",
        lambda *_: av.open(f"pipe:{read_descriptor}", "r", "mjpeg", {"probesize": "32"}),
    )
    with open(read_descriptor, "rb"):
        with open(write_descriptor, "wb", buffering=0) as pipe:
            yield pipe
        wait_until(lambda: count_demuxer_threads() == 0)


def count_demuxer_threads():
    return sum(thread.name == "steadybrush-demuxer" for thread in threading.enumerate())


@pytest.mark.usefixtures("camera_pipe")
def test_open_times_out(identity_style, monkeypatch):
    monkeypatch.setattr(reader, "OPEN_TIMEOUT_SECONDS", 0.2)
    with pytest.raises(SteadybrushError, match="cannot open Desk Cam: no answer"):
        live(0, style=identity_style, preview=False)


def test_silent_camera_is_reported_and_does_not_delay_the_exit(
    camera_pipe, identity_style, monkeypatch
):
    monkeypatch.setattr(connection, "READ_TIMEOUT_SECONDS", 0.3)
    camera_pipe.write(encode_frames(20))
    with run_in_background(live, 0, style=identity_style) as run:
        wait_until(lambda: not run.fetch_state()["connected"])
        # One is blocked in the read, and one in the next open.
        wait_until(lambda: count_demuxer_threads() == 2)
        stop_time = time.monotonic()
    assert time.monotonic() - stop_time < 5
    assert run.notes == ["lost Desk Cam; reconnecting"]


def test_interrupt_ends_the_process_during_a_blocked_read(identity_style):
    command = [sys.executable, "-c", SCRIPT, "live", "-s", identity_style, "--port", "0"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as job:
        job.stdin.write(encode_frames(20))
        job.stdin.flush()
        assert job.stderr.readline().startswith(b"open ")
        job.send_signal(signal.SIGINT)
        assert job.wait(20) in (0, 130)
