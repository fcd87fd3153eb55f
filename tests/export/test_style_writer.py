"""Writing a network as a style file."""

import numpy as np
import onnx
import pytest
import torch
from support import media
from support.backends import CPU_BACKENDS

from steadybrush import SteadybrushError, Stylizer, list_styles, load_style
from steadybrush.export.calibration import round_outer_layers
from steadybrush.export.style_writer import replace_weights, write_style
from steadybrush.graph.portable import convert_model
from steadybrush.graph.shapes import read_signature, set_input_shapes
from steadybrush.models.architectures import ARCHITECTURES
from steadybrush.models.loading import load_network
from steadybrush.pipeline.backends.tensorrt_library import TensorRtLibrary


@torch.no_grad()
def assert_matches_torch(style, network, backend):
    stylizer = Stylizer(style, backend=backend, precision="fp32")
    state_names = ARCHITECTURES[style.network].state_names
    states = [torch.zeros(1, 90, 131, 3, dtype=torch.uint8) for _ in state_names]
    for frame in media.create_pan(3, 131, 90, step=2):
        expected, *states = network.infer(torch.tensor(frame)[None], *states)
        error = np.abs(stylizer.paint(frame).astype(int) - expected[0].numpy())
        assert error.max() <= 2
        assert error.mean() < 0.1


@pytest.fixture(scope="module", params=["fast", "fast-rnn"])
def style_and_network(request, tmp_path_factory):
    """`fast` is traced, and `fast-rnn` takes a bundled style's graph."""
    torch.manual_seed(0)
    architecture = ARCHITECTURES[request.param]
    network = architecture.create_network()
    for parameter in network.parameters():
        parameter.data += 0.01 * torch.randn_like(parameter)
    path, images = tmp_path_factory.mktemp("export") / "new.onnx", [torch.rand(1, 3, 64, 64)]
    write_style(
        path,
        network,
        architecture,
        calibration_images=images,
        credit="me",
        recipe={"padding": None},
    )
    # The writer rounds a copy.
    round_outer_layers(network, images)
    return load_style(path), network


@pytest.mark.parametrize("backend", CPU_BACKENDS)
def test_style_file_matches_its_network(style_and_network, backend):
    assert_matches_torch(*style_and_network, backend)


def test_style_file_is_valid_and_returns_its_weights(style_and_network):
    style, network = style_and_network
    onnx.checker.check_model(style.model, full_check=True)
    assert (style.credit, style.recipe) == ("me", {"padding": None})
    torch.testing.assert_close(
        load_network(style).state_dict(), network.state_dict(), atol=1e-3, rtol=0
    )


def test_style_file_has_no_source_paths_or_attribute_names(style_and_network):
    style, network = style_and_network
    content = style.path.read_bytes()
    assert b'.py", line' not in content
    assert not any(node.metadata_props for node in style.model.graph.node)
    paths = [path for path, _ in (*network.named_parameters(), *network.named_buffers())]
    assert [path for path in paths if path.encode() in content] == []


def test_engine_builds_from_a_new_style(style_and_network):
    pytest.importorskip("tensorrt_rtx")
    model = convert_model(style_and_network[0].model, "fp16", {})
    shapes = dict.fromkeys(read_signature(model).inputs, (1, 64, 96, 3))
    assert len(TensorRtLibrary().build_engine(set_input_shapes(model, shapes))) > 200_000


@pytest.mark.parametrize("style", list_styles(), ids=lambda style: style.name)
def test_bundled_style_matches_the_current_network(style):
    """If this fails after a change to a network, run scripts/retrace_styles.py."""
    assert_matches_torch(style, load_network(style), "onnxruntime")


def test_template_of_another_architecture_is_refused():
    with pytest.raises(SteadybrushError, match=r"wrong shapes: stem\.conv\.weight"):
        replace_weights(load_style("starry-night-rnn").model, ARCHITECTURES["sfn"].create_network())
