"""The function that the torch backends run, on the CPU."""

import av
import pytest
import torch
from support import media
from support.graphs import STYLE_NAMES, run_model

from steadybrush import Stylizer, load_style
from steadybrush.graph.nv12 import convert_to_nv12
from steadybrush.graph.portable import convert_model
from steadybrush.pipeline.backends.loader import StyleLoader, describe_style


def load_fp16_function(style, **options):
    return describe_style(style).load_torch_function(torch.device("cpu"), "fp16", **options)


@pytest.mark.parametrize("name", STYLE_NAMES)
def test_fp16_function_compiles_to_one_graph_and_matches_fp32(name):
    style, frame = load_style(name), torch.tensor(media.create_scene(64, 48))[None]
    function = torch.compile(
        load_fp16_function(style), backend="eager", fullgraph=True, dynamic=False
    )
    actual, *_ = function(frame, *(frame * 0 for _ in style.model.graph.input[1:]))
    expected = Stylizer(name, precision="fp32").paint(frame[0].numpy())
    assert media.compute_difference(actual[0], expected) < 1


def test_gpu_variants_for_nv12_match_fp32():
    style, size, scene = load_style("udnie"), (162, 122), media.create_scene(162, 122)
    frame = av.VideoFrame.from_ndarray(scene).to_ndarray(format="nv12")
    state = 0 * scene[None]
    runner = StyleLoader(style, "auto", "fp32").load(size, nv12=True)
    expected = runner.submit(frame, reset_state=True)()
    model = convert_model(convert_to_nv12(style.model, size), "fp16", {})
    onnx_output, _ = run_model(model, nv12_frame=frame[None], memory=state)
    torch_output, _ = load_fp16_function(style, nv12=True)(
        torch.tensor(frame[None]), torch.tensor(state)
    )
    assert media.compute_difference(onnx_output[0], expected) < 1
    assert media.compute_difference(torch_output[0], expected) < 1
