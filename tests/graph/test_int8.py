"""Quantization, and the keys of `int8_ranges`."""

from dataclasses import replace

import numpy as np
import pytest
from support.graphs import STYLE_NAMES

from steadybrush import SteadybrushError, Stylizer, export_style, load_style
from steadybrush.graph.int8 import OUTPUT_SUFFIX, QuantizationPolicy, quantize_model
from steadybrush.styles.file import serialize_style


def rename_range(style, old_key, new_key):
    ranges = {new_key if key == old_key else key: value for key, value in style.int8_ranges.items()}
    return replace(style, int8_ranges=ranges)


@pytest.fixture
def mismatched_style():
    return rename_range(load_style("udnie"), "network.up_to_quarter.weight", "network.up.weight")


@pytest.mark.parametrize("name", STYLE_NAMES)
def test_every_learned_convolution_is_quantized(name):
    style = load_style(name)
    nodes = quantize_model(style.model, style.int8_ranges, QuantizationPolicy()).graph.node
    dequantized = {node.output[0] for node in nodes if node.op_type == "DequantizeLinear"}
    weights = {node.input[1] for node in nodes if node.op_type == "Conv"}
    learned = {weight for weight in weights if weight.endswith(".weight")}
    assert len(learned) > 15
    assert learned <= dequantized


@pytest.mark.parametrize(
    ("old_key", "new_key"),
    [
        ("network.up_to_quarter.weight", "network.up.weight"),
        ("network.up_to_quarter.weight", "network.up_to_quarter.bias"),
        ("network.up_to_quarter.weight", "network.up_to_quarter.weight" + OUTPUT_SUFFIX),
        ("network.stem.weight" + OUTPUT_SUFFIX, "network.stem" + OUTPUT_SUFFIX),
    ],
    ids=["no such tensor", "not a kernel", "output without input", "output of no such tensor"],
)
def test_key_without_effect_is_an_error(old_key, new_key):
    style = rename_range(load_style("udnie"), old_key, new_key)
    with pytest.raises(SteadybrushError, match=f"'{new_key}' matches no"):
        quantize_model(style.model, style.int8_ranges, QuantizationPolicy())


def test_file_with_an_unmatched_key_does_not_load(mismatched_style, tmp_path):
    model, ranges = mismatched_style.model, mismatched_style.int8_ranges
    content = serialize_style(model, network="fast-rnn", credit="", recipe={}, int8_ranges=ranges)
    (tmp_path / "mine.onnx").write_bytes(content)
    with pytest.raises(SteadybrushError, match=r"mine\.onnx .*'network\.up\.weight' matches no"):
        load_style(tmp_path / "mine.onnx")


def test_unmatched_key_stops_stylizing_and_exporting_in_int8(mismatched_style, tmp_path):
    with pytest.raises(SteadybrushError, match="matches no"):
        Stylizer(mismatched_style, precision="int8").paint(np.zeros((16, 16, 3), np.uint8))
    with pytest.raises(SteadybrushError, match="matches no"):
        export_style(mismatched_style, tmp_path / "a.onnx", precision="int8")
