from support import media
from support.live import delay_stylizer
from support.servers import run_in_background, serve_mjpeg_camera, wait_until

from steadybrush import Stylizer, live


def test_rgb_style_can_follow_an_nv12_style(identity_nv12_style):
    frame = media.create_scene(64, 48)
    with (
        serve_mjpeg_camera(frame) as camera,
        run_in_background(live, camera.url, style=identity_nv12_style) as run,
    ):
        run.fetch_state(style="starry-night-sfn")
        wait_until(lambda: media.compute_difference(run.fetch_image("snapshot"), frame) > 10)
        actual = run.fetch_image("snapshot")
    assert media.compute_difference(actual, Stylizer("starry-night-sfn").paint(frame)) < 8


def test_lowered_resolution_is_reported(any_identity_style, tmp_path, monkeypatch):
    delay_stylizer(monkeypatch, lambda stylizer: 0.05 * stylizer.resolution**8)
    clip = media.write_clip(tmp_path / "in.mp4", media.create_pan(12, 320, 240))
    with run_in_background(live, clip, style=any_identity_style, loop=True) as run:
        assert wait_until(lambda: run.fetch_state()["lowered_to"]) == [240, 180]
        assert run.fetch_image().shape == (240, 320, 3)
    assert run.notes == ["stylizing at 240×180 to keep up"]
