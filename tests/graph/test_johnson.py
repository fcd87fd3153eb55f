"""Importing fast-neural-style models."""

import numpy as np
import onnx
import pytest
from support import media
from support.backends import every_cpu_backend
from support.graphs import create_johnson_model

from steadybrush import Stylizer


@every_cpu_backend
@pytest.mark.parametrize("size", [(97, 62), (3, 1)])
def test_johnson_model_runs_at_any_size(tmp_path, backend, size):
    onnx.save(create_johnson_model(), tmp_path / "zoo.onnx")
    frame = media.create_scene(*size)
    output = Stylizer(tmp_path / "zoo.onnx", backend=backend).paint(frame)
    assert output.shape == frame.shape
    assert np.array_equal(output[::4, ::4], frame[::4, ::4, ::-1])
