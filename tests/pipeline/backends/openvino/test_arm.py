"""OpenVINO's limitations on Arm, simulated on any processor."""

import numpy as np
import onnx
import openvino
import pytest
from openvino import opset13 as ops
from support import media
from support.graphs import create_johnson_model, parse_model

from steadybrush import SteadybrushError, Stylizer, export_style, load_style
from steadybrush.pipeline.backends.openvino import conversion
from steadybrush.pipeline.backends.openvino.backend import OpenVino
from steadybrush.pipeline.backends.spec import ModelSpec


@pytest.fixture(autouse=True)
def _simulate_arm(monkeypatch, tmp_path):
    """Report an Arm processor, and round every integer quotient to nearest."""
    get_property, compile_model = openvino.Core.get_property, openvino.Core.compile_model

    def get_arm_property(core, device, key):
        return "arm64" if key == "DEVICE_ARCHITECTURE" else get_property(core, device, key)

    def compile_with_rounding(core, network, *arguments):
        for node in network.get_ops():
            if node.get_type_name() == "Divide" and node.get_element_type().is_integral():
                quotient = ops.divide(*(ops.convert(value, "f32") for value in node.input_values()))
                rounded = ops.convert(ops.round(quotient, "half_away_from_zero"), "i64")
                node.output(0).replace(rounded.output(0))
        return compile_model(core, network, *arguments)

    monkeypatch.setattr(openvino.Core, "get_property", get_arm_property)
    monkeypatch.setattr(openvino.Core, "compile_model", compile_with_rounding)
    monkeypatch.setenv("STEADYBRUSH_CACHE", str(tmp_path / "cache"))


def test_integer_division_truncates():
    model = parse_model("g (int64[n] x) => (int64[n] y) <int64 m = {16}> { y = Div(x, m) }")
    runner = OpenVino().load(ModelSpec(name="g", model=model), {"x": (4,)}, "fp32")
    outputs = runner.submit({"x": np.int64([735, 736, 7, -31])}, reset_state=False)()
    assert outputs["y"].tolist() == [45, 46, 0, -1]


@pytest.mark.parametrize("still", [False, True])
def test_style_is_padded_correctly(still):
    """A size of 48 or 64 is where rounding (size + 15) / 16 to nearest adds a cell."""
    frame = media.create_scene(64, 48)
    actual, expected = (
        Stylizer("udnie", backend=backend, precision="fp32").paint(frame, still=still)
        for backend in ("openvino", "onnxruntime")
    )
    assert media.compute_difference(actual, expected) < 0.1


def test_johnson_model_pads_without_integer_division(tmp_path, monkeypatch):
    model = create_johnson_model()
    model.graph.node[-1].output[0] = "upsampled"
    model.graph.node.extend(
        [
            onnx.helper.make_node("GlobalAveragePool", ["upsampled"], ["mean"]),
            onnx.helper.make_node("Sub", ["upsampled", "mean"], ["output1"]),
        ]
    )
    onnx.save(model, tmp_path / "zoo.onnx")
    monkeypatch.setattr(conversion, "make_divisions_exact", lambda model: model)
    style, frame = load_style(tmp_path / "zoo.onnx"), media.create_scene(16, 16)
    actual, expected = (
        Stylizer(style, backend=backend).paint(frame) for backend in ("openvino", "onnxruntime")
    )
    assert media.compute_difference(actual, expected) < 0.1


def test_export_needs_no_correction_in_another_program(tmp_path, monkeypatch):
    path, frame = export_style("udnie", tmp_path / "a.onnx").output, media.create_scene(64, 48)
    monkeypatch.setattr(conversion, "make_divisions_exact", lambda model: model)
    actual = Stylizer(path, backend="openvino").paint(frame, still=True)
    expected = Stylizer("udnie", backend="onnxruntime").paint(frame)
    assert media.compute_difference(actual, expected) < 0.1


def test_int8_is_not_offered():
    assert Stylizer(backend="openvino").precision == "fp32"
    with pytest.raises(
        SteadybrushError, match=r"openvino cannot run .* int8; use `precision='fp32'`"
    ):
        Stylizer(backend="openvino", precision="int8")


def test_int8_export_is_verified_and_run_by_onnxruntime(tmp_path):
    result = export_style("starry-night-sfn", tmp_path / "a.onnx", precision="int8")
    assert result.checked == "the model, on onnxruntime"
    with pytest.raises(SteadybrushError, match="int8, which OpenVINO cannot compile on Arm"):
        Stylizer(result.output, backend="openvino")
