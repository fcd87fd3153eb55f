"""Building and opening TensorRT engines."""

from functools import partial

import pytest
from support import media
from support.backends import requires_tensorrt_rtx
from support.graphs import create_accumulator_spec

from steadybrush import SteadybrushError, Stylizer, export_style, load_style
from steadybrush.graph import nv12
from steadybrush.pipeline.backends import BACKENDS, is_installed
from steadybrush.pipeline.backends.spec import ModelSpec
from steadybrush.pipeline.backends.tensorrt_library import TensorRtLibrary


@requires_tensorrt_rtx
def test_engine_builds_for_nv12():
    transform = partial(nv12.convert_to_nv12, size=(130, 98))
    spec = ModelSpec(name="udnie", model=load_style("udnie").model, transforms=(transform,))
    shapes = {nv12.INPUT_NAME: (1, 147, 130), "memory": (1, 98, 130, 3)}
    assert len(TensorRtLibrary().build_engine(spec.build_portable_model(shapes, "fp16"))) > 200_000


@requires_tensorrt_rtx
def test_engine_builds_for_a_model_that_is_not_a_style():
    shapes = {"gain": (), "image": (1, 2, 3, 5), "total": (1, 2)}
    model = create_accumulator_spec().build_portable_model(shapes, "fp32")
    assert b"rounded_total" in TensorRtLibrary().build_engine(model)


@pytest.mark.gpu
def test_engine_runs_as_a_style_and_an_incompatible_one_is_refused(tmp_path):
    if not is_installed(BACKENDS["tensorrt"]):
        pytest.skip("TensorRT is not installed")
    path = export_style("udnie", tmp_path / "a.engine", size=(160, 120)).output
    frame = media.create_scene(160, 120)
    assert media.compute_difference(Stylizer(path).paint(frame), Stylizer("udnie").paint(frame)) < 2
    path.write_bytes(bytes(64) + path.read_bytes()[64:])
    with pytest.raises(SteadybrushError, match="another TensorRT version or GPU"):
        Stylizer(path)
