"""Exports: ONNX in each precision, and engines."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image
from support import media
from support.backends import requires_tensorrt_rtx
from support.graphs import STYLE_NAMES

from steadybrush import SteadybrushError, Stylizer, export_style, load_style
from steadybrush.export import job
from steadybrush.graph.portable import convert_model
from steadybrush.pipeline.backends.cuda import count_gpus


def run_export(path, frames):
    """The loop that docs/export.md shows."""
    session = onnxruntime.InferenceSession(path)
    names = [tensor.name for tensor in session.get_inputs()]
    states = [np.zeros_like(frames[0][None]) for _ in names[1:]]
    for frame in frames:
        output, *states = session.run(None, dict(zip(names, [frame[None], *states], strict=True)))
        yield output[0]


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 0.2), ("fp16", 1), ("int8", 5)])
@pytest.mark.parametrize("name", STYLE_NAMES)
def test_export_matches_its_style_in_plain_onnxruntime(name, precision, tolerance, tmp_path):
    path = export_style(name, tmp_path / "a.onnx", precision=precision).output
    onnx.checker.check_model(path, full_check=True)
    frames, stylizer = media.create_pan(3, 131, 90, step=2), Stylizer(name, precision="fp32")
    actual, expected = list(run_export(path, frames)), list(map(stylizer.paint, frames))
    assert media.compute_difference(actual, expected) < tolerance


def test_fixed_size_export_is_a_style_for_frames_of_that_aspect_ratio(cli, clip, tmp_path):
    status, printed, _ = cli(
        "export", "udnie", "--format", "onnx", "--size", "48x32", "-o", "a.onnx", "--json"
    )
    assert (status, json.loads(printed)["precision"]) == (0, "fp32")
    session = onnxruntime.InferenceSession(tmp_path / "a.onnx")
    tensors = session.get_inputs() + session.get_outputs()
    assert {tuple(tensor.shape) for tensor in tensors} == {(1, 32, 48, 3)}
    assert cli("stylize", clip, "-s", "a.onnx")[0] == 0
    Image.fromarray(media.create_scene(50, 50)).save(tmp_path / "square.png")
    status, _, message = cli("stylize", "square.png", "-s", "a.onnx")
    assert status == 1
    assert "--size 50x50" in message


def test_export_that_fails_verification_is_not_written(tmp_path, monkeypatch):
    other_model = load_style("starry-night").model
    monkeypatch.setattr(job, "convert_model", lambda _, *rest: convert_model(other_model, *rest))
    with pytest.raises(SteadybrushError, match="nothing was written"):
        export_style("udnie", tmp_path / "a.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (["-o", "a.onnx", "--size", "big"], "such as 1280x720"),
        (["-o", "a.onnx", "--size", "0x5"], "1 or more"),
        (["-o", "a.onnx", "--size", "99999x99999"], "--size is 99999×99999"),
        (["-o", "a.onnx", "--size", "99999x99999"], "the limit of 67 megapixels"),
        (["-o", "a.onnx", "--format", "tensorrt"], "--format tensorrt; name it a.engine"),
    ],
)
def test_invalid_export_options_are_refused(cli, options, expected_message):
    status, _, message = cli("export", "udnie", *options)
    assert status == 1
    assert expected_message in message


@requires_tensorrt_rtx
@pytest.mark.parametrize(
    ("name", "precision"),
    [*((name, "fp16") for name in STYLE_NAMES), ("udnie", "fp32"), ("udnie", "int8")],
)
def test_engine_builds(name, precision, tmp_path):
    result = export_style(name, tmp_path / "a.engine", size=(130, 98), precision=precision)
    assert result.output.stat().st_size > 200_000
    assert bool(count_gpus()) != ("has not run" in result.checked)
