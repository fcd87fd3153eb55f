"""The comparison of a written style with its torch network."""

import pytest
from onnx import helper, numpy_helper

from steadybrush import SteadybrushError, load_style
from steadybrush.export.parity import check_parity
from steadybrush.models.loading import find_weight_initializers, load_network
from steadybrush.styles.file import serialize_style


def corrupt_bias(model, name):
    tensor = find_weight_initializers(model)[name]
    tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor) + 0.1, tensor.name))


def corrupt_rgb_head(model):
    corrupt_bias(model, "finisher_head.bias")


def corrupt_nv12_head(model):
    corrupt_bias(model, "nv12_head.bias")


def freeze_state(model):
    state, next_state = model.graph.input[1], model.graph.output[1]
    next_state.name = "unchanged_state"
    model.graph.node.append(helper.make_node("Identity", [state.name], [next_state.name]))


@pytest.mark.parametrize(
    ("name", "corrupt", "expected_message"),
    [
        ("udnie", corrupt_rgb_head, "RGB frame 0"),
        ("udnie", corrupt_nv12_head, "NV12 frame 0"),
        ("udnie", freeze_state, "RGB frame 1"),
        ("starry-night-rnn", freeze_state, "RGB frame 1"),
    ],
)
def test_corrupt_file_is_detected(name, corrupt, expected_message, tmp_path):
    style = load_style(name)
    network, path = load_network(style), tmp_path / "corrupt.onnx"
    corrupt(style.model)
    path.write_bytes(
        serialize_style(style.model, network=style.network, credit="", recipe={}, int8_ranges={})
    )
    with pytest.raises(SteadybrushError, match=expected_message):
        check_parity(path, network)
