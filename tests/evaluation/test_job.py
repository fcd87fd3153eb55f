import json

import numpy as np
import pytest
from PIL import Image
from support import media
from support.limits import limit_file_size

from steadybrush import SteadybrushError, evaluate


def test_evaluate_reports_both_videos_and_plots(cli, clip, vgg, tmp_path):
    frames = media.create_pan(12)
    flickering = [frame // 2 + 40 * (index % 2) for index, frame in enumerate(frames)]
    media.write_clip(tmp_path / "flickering.mp4", flickering)
    Image.fromarray(flickering[0]).save(tmp_path / "painting.png")
    arguments = ["--painting", "painting.png", "--vgg", vgg, "--frames", 3, "--plot", "plot.png"]
    result = json.loads(cli("evaluate", clip, "flickering.mp4", *arguments, "--json")[1])
    assert result["frames"] == 3
    assert result["stylized"]["flicker"] > 5 * result["source"]["flicker"]
    assert result["stylized"]["style_distance"] < result["source"]["style_distance"] / 5
    assert Image.open(tmp_path / "plot.png").size == (800, 900)


def test_evaluate_refuses_unrelated_videos(clip, painting, vgg):
    with pytest.raises(SteadybrushError, match="96×64"):
        evaluate(clip, painting, painting=painting, vgg=vgg)


def test_plot_never_replaces_a_frame_of_an_input_sequence(painting, vgg, tmp_path):
    frame_path = tmp_path / "00001.png"
    frame_path.write_bytes(painting.read_bytes())
    with pytest.raises(SteadybrushError, match="is an input"):
        evaluate(
            painting,
            tmp_path / "%05d.png",
            painting=painting,
            plot=frame_path,
            vgg=vgg,
            overwrite=True,
        )
    assert frame_path.read_bytes() == painting.read_bytes()


@pytest.mark.parametrize(
    ("name", "message"),
    [("plot.svg", r"name it plot\.png"), ("painting.png/a/plot.png", "cannot write")],
)
def test_plot_path_is_checked_before_vgg_is_loaded(painting, tmp_path, name, message):
    with pytest.raises(SteadybrushError, match=message):
        evaluate(painting, painting, painting=painting, plot=tmp_path / name, vgg=tmp_path / "none")


def test_failed_write_keeps_the_previous_plot(painting, vgg, tmp_path):
    (path := tmp_path / "plot.png").write_bytes(b"previous")
    with limit_file_size(1000), pytest.raises(SteadybrushError, match="cannot write"):
        evaluate(painting, painting, painting=painting, plot=path, vgg=vgg, overwrite=True)
    assert path.read_bytes() == b"previous"


def test_metric_that_only_one_video_has_is_printed(cli, painting, vgg, tmp_path):
    media.write_clip(tmp_path / "gray.mp4", [np.full((64, 64, 3), 128, np.uint8)] * 2)
    media.write_clip(tmp_path / "pan.mp4", media.create_pan(2, 64, 64))
    exit_code, stdout, _ = cli(
        "evaluate", "gray.mp4", "pan.mp4", "--painting", painting, "--vgg", vgg
    )
    name, stylized_value, source_value = stdout.splitlines()[-1].split()
    assert (exit_code, name, source_value) == (0, "flicker", "n/a")
    assert float(stylized_value) > 0


def test_extreme_aspect_ratio_is_refused(painting, vgg, tmp_path):
    Image.new("RGB", (90, 10)).save(path := tmp_path / "wide.png")
    with pytest.raises(SteadybrushError, match="90×10, above the maximum aspect ratio"):
        evaluate(path, path, painting=painting, vgg=vgg)


def test_source_leak_is_measured_at_the_files_own_size(cli, painting, vgg, tmp_path):
    rng = np.random.default_rng(0)
    source = rng.integers(64, 192, (480, 480)).repeat(2, 0).repeat(2, 1)
    # Each 2×2 block of this pattern sums to 0, so both images are equal at a short side of 480.
    checkerboard = 60 * (-1) ** np.indices(source.shape).sum(0)
    for name, levels in {"source.png": source, "output.png": source + checkerboard}.items():
        Image.fromarray(levels.astype(np.uint8)).save(tmp_path / name)
    arguments = ["--painting", painting, "--vgg", vgg, "--json"]
    result = json.loads(cli("evaluate", "source.png", "output.png", *arguments)[1])
    assert result["source"]["source_leak"] == pytest.approx(1)
    assert result["stylized"]["structure"] == pytest.approx(1)
    assert 0.3 < result["stylized"]["source_leak"] < 0.55
