"""What is specific to the OpenVINO backend: its rewrites, dynamic shapes and cached starts."""

import subprocess
import sys

import numpy as np
import pytest
from support import media

from steadybrush import Stylizer, load_style
from steadybrush.graph import nv12
from steadybrush.pipeline.backends.loader import StyleLoader
from steadybrush.pipeline.backends.openvino import backend as openvino_backend


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("STEADYBRUSH_CACHE", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("size", [(8, 64), (32, 37), (128, 45), (176, 48), (511, 32)], ids=str)
def test_rewrites_preserve_the_result(size):
    """These widths give rows of one run, rows of odd length, and padding."""
    frames = media.create_pan(2, *size, step=2)
    actual, expected = (
        list(map(Stylizer(backend=backend, precision="fp32").paint, frames))
        for backend in ("openvino", "onnxruntime")
    )
    assert media.compute_difference(actual, expected) < 0.1


def test_dynamic_model_handles_frames_too_small_for_the_state():
    stylizers = [Stylizer(backend=name, precision="fp32") for name in ("openvino", "onnxruntime")]
    for size in ((2, 2), (8, 64), (5, 3), (9, 9)):
        frame = media.create_scene(*size)
        actual, expected = (stylizer.paint(frame, still=True) for stylizer in stylizers)
        assert actual.shape == frame.shape
        assert media.compute_difference(actual, expected) < 0.1


@pytest.mark.parametrize("name", ["starry-night", "starry-night-sfn"])
def test_int8_keeps_the_normalization_epsilon(name):
    """Without it, normalization stretches a low-contrast image to full contrast."""
    frame = media.create_scene(32, 32) // 16 + 100
    actual, expected = (
        Stylizer(name, backend=backend, precision="int8").paint(frame)
        for backend in ("openvino", "onnxruntime")
    )
    assert media.compute_difference(actual, expected) < 1


def test_only_many_stills_of_one_size_get_a_static_model(cache_directory, monkeypatch):
    stylizer, frame = Stylizer(backend="openvino"), media.create_scene(70, 50)
    monkeypatch.setattr(openvino_backend, "_MAX_DYNAMIC_ELEMENT_COUNT", 2 * frame.size)
    outputs, model_counts = [], []
    for _ in range(5):
        outputs.append(stylizer.paint(frame, still=True))
        model_counts.append(len(list(cache_directory.iterdir())))
    assert model_counts == [1, 1, 1, 2, 2]
    assert media.compute_difference(outputs[0], outputs[-1]) < 1
    assert np.array_equal(*outputs[-2:])


def test_cached_model_gives_the_same_output(cache_directory):
    built, restored = (
        Stylizer(backend="openvino").paint(media.create_scene(64, 48)) for _ in range(2)
    )
    assert len(list(cache_directory.iterdir())) == 1
    assert np.array_equal(built, restored)


@pytest.mark.parametrize("still", [False, True])
def test_each_size_and_pixel_format_gets_its_own_model(identity_nv12_style, still):
    loader = StyleLoader(load_style(identity_nv12_style), "openvino", "fp32")
    for size, shape in [((4, 2), (2, 4, 3)), ((4, 2), (3, 4)), ((6, 4), (6, 6))]:
        pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
        runner = loader.load(size, still, len(shape) == 2)
        assert np.array_equal(runner.submit(pixels, reset_state=True)(), pixels)


def test_cached_start_runs_no_graph_transform(cache_directory, identity_nv12_style, monkeypatch):
    convert_to_nv12, converted_sizes = nv12.convert_to_nv12, []

    def record_conversion(model, size):
        converted_sizes.append(size)
        return convert_to_nv12(model, size)

    monkeypatch.setattr(nv12, "convert_to_nv12", record_conversion)
    for _ in range(2):
        StyleLoader(load_style(identity_nv12_style), "openvino", "auto").load((4, 2), nv12=True)
    assert converted_sizes == [(4, 2)]


def test_signal_is_handled_after_stylizers_are_freed_out_of_order(identity_style):
    script = f"""
import gc, signal
from steadybrush import Stylizer
stylizers = [Stylizer({str(identity_style)!r}, backend="openvino") for _ in range(2)]
while stylizers:
    del stylizers[0]
    gc.collect()
try:
    signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
    print("handled")
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "handled\n"
