import json
import socket
import sys
import time
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pytest
from support import media
from support.live import read_source_times, write_timed_clip
from support.servers import run_in_background, serve_mjpeg_camera, wait_until

from steadybrush import live


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".webm"])
def test_file_plays_in_real_time_into_a_synchronized_recording(
    cli, any_identity_style, tmp_path, suffix
):
    clip, recording = write_timed_clip(tmp_path / "in.mp4"), tmp_path / f"out{suffix}"
    start_time = time.monotonic()
    exit_code, stdout, _ = cli(
        "live", clip, "-s", any_identity_style, "--no-preview", "--record", recording.name, "--json"
    )
    result = json.loads(stdout)
    assert time.monotonic() - start_time > 1.9
    assert (exit_code, result["frames"] + result["dropped"]) == (0, 50)
    assert result["fps"] < 27
    assert result["latency_ms_p50"] <= result["latency_ms_p95"]
    offsets = np.subtract(media.read_frame_times(recording), read_source_times(recording))
    assert np.ptp(offsets) < 0.05
    assert media.find_beep_time(recording) - offsets.mean() == pytest.approx(0.2, abs=0.04)


def test_every_output_has_the_cameras_color(any_identity_style, tmp_path, monkeypatch):
    color, recording, sent_frames = (200, 40, 90), tmp_path / "out.mp4", []
    device = MagicMock(device="mock", width=128, height=48, send=sent_frames.append)
    monkeypatch.setattr("pyvirtualcam.Camera", lambda *_: device)
    options = {"side_by_side": True, "virtual_camera": True, "record": recording}
    with (
        serve_mjpeg_camera(np.full((48, 64, 3), color, np.uint8)) as camera,
        run_in_background(live, camera.url, style=any_identity_style, **options) as run,
    ):
        images = [run.fetch_image(route) for route in ("frame", "snapshot", "frame?compare")]
        wait_until(lambda: len(sent_frames) > 1)
    images += [sent_frames[-1], media.read_frames(recording)[-1]]
    shapes = [image.shape[:2] for image in images]
    assert shapes == [(48, 128), (48, 128), (96, 128), (48, 128), (48, 128)]
    for image in images:
        assert image.mean((0, 1)) == pytest.approx(color, abs=3)


def test_errors_have_a_cause_and_a_remedy(cli, clip, identity_style, monkeypatch):
    def get_error(*arguments):
        exit_code, _, stderr = cli("live", "-s", identity_style, "--duration", 0.1, *arguments)
        assert (exit_code, stderr.count("\n")) == (1, 1)
        return stderr

    monkeypatch.setattr("av.device.enumerate_input_devices", lambda _: [])
    assert "found no camera; plug one in" in get_error("77")
    assert "not a file, a stream's URL or a camera" in get_error("missing.mp4")
    assert "never overwritten" in get_error(clip, "--record", clip, "--overwrite")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert "already in use; stop the program" in get_error(clip, "--port", port)
    assert "Connection refused; check the address" in get_error(
        f"http://127.0.0.1:{port}/", "--no-preview"
    )
    if not list(Path("/dev").glob("video*")) and sys.platform == "linux":
        assert "v4l2loopback" in get_error(clip, "--no-preview", "--virtual-camera")
