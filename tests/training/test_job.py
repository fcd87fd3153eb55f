import json

import pytest
from PIL import Image

from steadybrush import SteadybrushError, load_style, stylize
from steadybrush.export import style_writer


def test_train_needs_only_a_painting(cli, painting, clip, vgg, tmp_path):
    exit_code, stdout, stderr = cli(
        "train", painting, "-o", "mine.onnx", "--steps", 2, "--vgg", vgg, "--json"
    )
    assert (exit_code, json.loads(stdout)["steps"]) == (0, 2)
    assert "50%: style step 1" in stderr
    assert load_style("mine.onnx").recipe["stage_steps"] == {
        "warm-up": 0,
        "style": 1,
        "temporal": 1,
    }
    assert Image.open(tmp_path / "mine.preview.png").height == 480
    assert not (tmp_path / "mine.checkpoint").exists()
    assert stylize(clip, style="mine.onnx").frames == 12


@pytest.mark.gpu
@pytest.mark.parametrize(("network", "loss"), [("fast-rnn", "c-fdb"), ("rnn", "ofb")])
def test_training_uses_the_gpu(run_training, network, loss):
    """24 steps are enough to capture and replay every CUDA graph."""
    recipe_fields = {"steps": 24, "temporal_share": 0.5, "network": network, "temporal_loss": loss}
    assert run_training("mine.onnx", recipe_fields).device == "cuda"


def test_diverged_run_writes_no_style(run_training, tmp_path):
    with pytest.raises(SteadybrushError, match=r"diverged.*`style_weight`"):
        run_training("mine.onnx", {"adam_rate": 1e30})
    assert not (tmp_path / "mine.onnx").exists()


def test_corrupt_write_publishes_nothing_and_can_be_resumed(run_training, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(style_writer, "replace_weights", lambda *_: load_style("udnie").model)
        with pytest.raises(SteadybrushError, match=r"differs from the network.*mine\.checkpoint"):
            run_training("mine.onnx", {"steps": 1}, start_from="scream")
    assert {path.name for path in tmp_path.glob("*mine*")} == {
        "mine.checkpoint",
        "mine.preview.png",
    }
    steps = []
    assert run_training(
        "mine.onnx", {"steps": 1}, start_from="scream", on_step=steps.append
    ).output.exists()
    assert steps == []


def test_first_stage_option_skips_the_style_stage(cli, painting, clip, vgg):
    command = ["train", painting, "--network", "rnn", "--footage", clip, "--vgg", vgg]
    command += ["--steps", 2, "--painting-size", 192]
    assert cli(*command, "-o", "both.onnx")[0] == 0
    assert cli(*command, "-o", "temporal.onnx", "--first-stage", "starry-night-sfn")[0] == 0
    stage_steps = [
        load_style(name).recipe["stage_steps"] for name in ("both.onnx", "temporal.onnx")
    ]
    assert [(counts["style"], counts["temporal"]) for counts in stage_steps] == [(1, 1), (0, 2)]
    assert json.loads(cli("stylize", clip, "-s", "temporal.onnx", "--json")[1])["frames"] == 12
    assert "cannot start from udnie" in cli(*command, "-o", "x.onnx", "--start-from", "udnie")[2]


def test_second_run_on_one_output_is_refused(run_training, tmp_path):
    def start_second_run(_):
        with pytest.raises(SteadybrushError, match=r"another run is writing .*mine\.onnx"):
            run_training("mine.onnx")

    assert run_training("mine.onnx", {"steps": 2}, on_step=start_second_run).steps == 2
    assert list(tmp_path.glob(".*")) == []


@pytest.mark.parametrize("name", ["mine.onnx", "mine.checkpoint", "mine.preview.png"])
@pytest.mark.parametrize("parameter", ["footage", "vgg"])
def test_input_is_never_overwritten(run_training, tmp_path, name, parameter):
    (path := tmp_path / name).write_bytes(b"input")
    options = {parameter: [path] if parameter == "footage" else path}
    with pytest.raises(SteadybrushError, match=f"{name} is an input"):
        run_training("mine.onnx", overwrite=True, **options)
    assert path.read_bytes() == b"input"
