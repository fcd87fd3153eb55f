import json
import resource
import signal
import stat
import subprocess
import sys
import threading
from dataclasses import replace
from fractions import Fraction
from itertools import islice

import av
import numpy as np
import pytest
from support import media
from support.limits import limit_file_size
from support.live import write_timed_clip
from support.servers import run_in_background, wait_until

from steadybrush import Encoding, Excerpt, SteadybrushError, live
from steadybrush.common.notes import discard_note
from steadybrush.pipeline.media.frame import Frame, PixelFormat
from steadybrush.pipeline.media.stream import SourceInfo
from steadybrush.pipeline.sinks import recorder
from steadybrush.pipeline.sinks.recorder import Recorder
from steadybrush.pipeline.sinks.video_encoder import VideoEncoder

COMMAND = [sys.executable, "-m", "steadybrush", "live"]
SOURCE = SourceInfo(name="camera", stem="camera", files=[], excerpt=Excerpt())
FRAME = Frame(media.create_scene(64, 48), PixelFormat.RGB, duration_seconds=Fraction(1, 25))


def create_recorder(path, *, overwrite=False):
    return Recorder(path, SOURCE, Encoding(), overwrite=overwrite, on_note=discard_note)


def finish_recording(recording, frame_count):
    for index in range(frame_count):
        recording.enqueue(replace(FRAME, time_seconds=Fraction(index, 25)))
    recording.close()


def list_boxes(path):
    """Return the types of an MP4's top-level boxes."""
    content, offset, types = path.read_bytes(), 0, []
    while offset < len(content):
        types.append(content[offset + 4 : offset + 8].decode())
        offset += int.from_bytes(content[offset : offset + 4])
    return types


@pytest.mark.parametrize(
    ("number", "suffix"),
    [
        (signal.SIGINT, ".mp4"),
        (signal.SIGTERM, ".mov"),
        (signal.SIGKILL, ".mp4"),
        (signal.SIGKILL, ".mov"),
        (signal.SIGKILL, ".mkv"),
    ],
)
def test_interrupted_recording_plays(identity_style, tmp_path, number, suffix):
    clip, path = write_timed_clip(tmp_path / "in.mp4"), tmp_path / f"out{suffix}"
    options = ["-s", identity_style, "--loop", "--no-preview", "--record", path, "--json"]
    with subprocess.Popen([*COMMAND, clip, *options], stdout=subprocess.PIPE) as job:
        wait_until(lambda: path.exists() and path.stat().st_size > 6000)
        job.send_signal(number)
        stdout = job.stdout.read()
    frame_count = len(media.read_frames(path))
    assert frame_count > 5
    assert number == signal.SIGKILL or abs(json.loads(stdout)["frames"] - frame_count) <= 1


@pytest.mark.parametrize("suffix", [".mp4", ".mov"])
def test_finished_recording_is_private_and_not_fragmented(tmp_path, suffix):
    finish_recording(create_recorder(path := tmp_path / f"out{suffix}"), 30)
    assert [box for box in list_boxes(path) if box in ("moov", "moof")] == ["moov"]
    assert media.read_frame_times(path) == pytest.approx([index / 25 for index in range(30)])
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("overwrite", [False, True])
def test_second_recorder_of_a_name_is_refused(tmp_path, overwrite):
    first = create_recorder(path := tmp_path / "out.mp4", overwrite=overwrite)
    (link := tmp_path / "link.mp4").symlink_to(path)
    try:
        for name in (path, link):
            with pytest.raises(SteadybrushError, match="another run is writing"):
                create_recorder(name, overwrite=overwrite).close()
    finally:
        finish_recording(first, 7)
    assert len(media.read_frames(path)) == 7


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_h264_level_covers_the_bit_rate(tmp_path, suffix):
    recording = create_recorder(path := tmp_path / f"out{suffix}")
    for index, noise in enumerate(
        np.random.default_rng(0).integers(0, 256, (25, 96, 128, 3), "u1")
    ):
        recording.enqueue(replace(FRAME, pixels=noise, time_seconds=Fraction(index, 25)))
    recording.close()
    # Level 1.3 allows 768 kbit/s, and level 2 allows 2000.
    assert 1.25 * 768_000 < 8 * path.stat().st_size < 2_000_000
    with av.open(path) as container:
        assert container.streams.video[0].codec_context.level == 20


@pytest.mark.parametrize("missing_bytes", [50, 3000])
def test_recording_on_a_full_disk_fails_and_plays(tmp_path, missing_bytes):
    """The smaller shortage is in the final index, and the larger one in a fragment."""

    def record_pan(path):
        recording = create_recorder(path)
        for index, pixels in enumerate(media.create_pan(30, step=30)):
            recording.enqueue(replace(FRAME, pixels=pixels, time_seconds=Fraction(index, 25)))
        recording.close()
        return recording

    complete_size = record_pan(tmp_path / "complete.mp4").path.stat().st_size
    with limit_file_size(complete_size - missing_bytes):
        recording = record_pan(tmp_path / "out.mp4")
    assert "free some space" in str(recording.error)
    with av.open(recording.path) as container:
        assert len(list(islice(container.decode(video=0), 20))) == 20


def test_file_that_appears_before_the_first_frame_is_kept(tmp_path):
    recording = create_recorder(path := tmp_path / "out.mp4")
    path.write_text("other")
    finish_recording(recording, 1)
    assert "already exists" in str(recording.error)
    assert path.read_text() == "other"


def test_overwrite_changes_only_the_content(tmp_path):
    (path := tmp_path / "out.mp4").write_bytes(bytes(10**6))
    path.chmod(0o640)
    finish_recording(create_recorder(path, overwrite=True), 3)
    assert len(media.read_frames(path)) == 3
    assert (stat.S_IMODE(path.stat().st_mode), list_boxes(path)[-1]) == (0o640, "moov")


def test_overwrite_keeps_the_old_file_if_the_encoder_cannot_open(tmp_path, monkeypatch):
    monkeypatch.setitem(recorder._LOW_LATENCY_CODEC_OPTIONS, "libx264", {"tune": "invalid"})
    (path := tmp_path / "out.mp4").write_text("old")
    finish_recording(recording := create_recorder(path, overwrite=True), 3)
    assert isinstance(recording.error, SteadybrushError)
    assert path.read_text() == "old"


def test_recording_without_frames_is_an_error_and_keeps_the_old_file(
    clip, identity_style, tmp_path
):
    (path := tmp_path / "out.mp4").write_text("old")
    (stop := threading.Event()).set()
    with pytest.raises(SteadybrushError, match="nothing was recorded"):
        live(clip, style=identity_style, preview=False, record=path, overwrite=True, stop=stop)
    assert path.read_text() == "old"


def test_empty_page_recording_is_not_reported_as_saved(clip, identity_style, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Recorder, "enqueue", lambda *_: None)
    with run_in_background(live, clip, style=identity_style, loop=True) as run:
        assert run.fetch_state(recording=True)["recording_error"] is None
        assert "no frame arrived" in run.fetch_state(recording=False)["recording_error"]
    assert run.result.recordings == []
    assert list(tmp_path.iterdir()) == [clip]


def test_dropped_frames_are_reported(cli, identity_style, tmp_path, monkeypatch):
    close, write, is_closing = Recorder.close, VideoEncoder.write, threading.Event()
    monkeypatch.setattr(Recorder, "close", lambda self: (is_closing.set(), close(self)))
    monkeypatch.setattr(VideoEncoder, "write", lambda *args: (is_closing.wait(), write(*args)))
    monkeypatch.setattr(recorder, "_MAX_QUEUED_FRAMES", 4)
    clip = write_timed_clip(tmp_path / "in.mp4")
    _, stdout, stderr = cli(
        "live", clip, "-s", identity_style, "--no-preview", "--record", "out.mp4", "--json"
    )
    result = json.loads(stdout)
    assert len(media.read_frames(tmp_path / "out.mp4")) == 4
    assert result["recording_dropped"] == (expected := result["frames"] - 4) > 0
    assert f"out.mp4 lacks {expected} frames" in stderr
    assert f"{expected} more not recorded" in stderr


def test_failed_recording_ends_a_job_with_no_other_output(clip, identity_style, tmp_path):
    options = ["-s", identity_style, "--loop", "--no-preview", "--record", tmp_path / "out.mp4"]
    job = subprocess.run(
        [*COMMAND, clip, *options],
        capture_output=True,
        text=True,
        timeout=60,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )
    assert job.returncode == 1
    assert job.stderr.count("stopped: File too large; free some space") == 1
