import av
import numpy as np
import pytest
from support import media
from support.live import delay_stylizer, read_source_times, write_timed_clip
from support.servers import run_in_background, serve_mjpeg_camera, wait_until

from steadybrush import Excerpt, SteadybrushError, live


def test_slow_stylizer_gets_the_latest_frame_and_drops_the_rest(
    identity_style, tmp_path, monkeypatch
):
    delay_stylizer(monkeypatch, lambda _: 0.2)
    clip = write_timed_clip(tmp_path / "in.mp4")
    result = live(clip, style=identity_style, preview=False, record=tmp_path / "out.mp4")
    assert result.frames + result.dropped == 50
    assert result.frames < 15
    assert read_source_times(tmp_path / "out.mp4")[-1] == pytest.approx(1.96, abs=0.03)


def test_start_between_keyframes_is_exact(identity_style, tmp_path):
    clip, path = write_timed_clip(tmp_path / "in.mp4"), tmp_path / "out.mp4"
    excerpt = Excerpt(start_seconds=1.2)
    result = live(clip, style=identity_style, preview=False, record=path, excerpt=excerpt)
    assert result.frames + result.dropped == 20
    assert min(read_source_times(path)) > 1.17
    assert media.find_beep_time(path) is None


def test_microphone_replaces_the_sources_audio(identity_style, clip, tmp_path):
    silent_clip = media.write_clip(tmp_path / "silent.mp4", media.create_pan(25))
    path = tmp_path / "out.mp4"
    live(silent_clip, style=identity_style, preview=False, record=path, microphone=str(clip))
    assert media.find_beep_time(path) is not None


def test_damaged_file_is_reported(identity_style, tmp_path):
    clip, notes = tmp_path / "in.mp4", []
    with av.open(media.write_clip(clip)) as container:
        position = container.streams.video[0].index_entries[-1].pos
    with clip.open("rb+") as file:
        file.seek(position)
        file.write(b"\xff" * 8)
    live(clip, style=identity_style, preview=False, on_note=notes.append)
    assert notes == ["in.mp4 is damaged; some frames are missing or wrong"]


def test_truncated_file_is_an_error(identity_style, tmp_path):
    clip = media.write_clip(tmp_path / "in.mp4", container_options={"movflags": "+faststart"})
    clip.write_bytes(clip.read_bytes()[:-20])
    with pytest.raises(SteadybrushError, match=r"in\.mp4 is truncated"):
        live(clip, style=identity_style, preview=False)


def test_stream_reconnects_at_another_size_and_hides_its_password(any_identity_style):
    with (
        serve_mjpeg_camera(np.full((48, 64, 3), 50, np.uint8)) as camera,
        run_in_background(live, camera.url, style=any_identity_style) as run,
    ):
        assert run.fetch_image().mean() == pytest.approx(50, abs=3)
        camera.frame = None
        wait_until(lambda: not run.fetch_state()["connected"])
        camera.frame = np.full((96, 128, 3), 200, np.uint8)
        wait_until(lambda: run.fetch_image().mean() > 190)
        assert run.fetch_image().shape == (48, 64, 3)
        assert "secret" not in f"{run.notes} {run.fetch_state()}"
    *connection_notes, size_note = run.notes
    assert [note.split()[0] for note in connection_notes] == ["lost", "reconnected"]
    assert "128×96" in size_note
