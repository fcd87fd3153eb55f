"""One suite for every backend. Those that need a GPU have the gpu marker."""

import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from support import media
from support.backends import every_backend, every_cpu_backend, requires_no_gpu
from support.graphs import create_accumulator_spec, parse_model

from steadybrush import SteadybrushError, Stylizer, load_style, stylize
from steadybrush.pipeline.backends import BACKENDS, selection
from steadybrush.pipeline.backends.openvino.backend import OpenVino
from steadybrush.pipeline.backends.spec import ModelSpec
from steadybrush.pipeline.backends.verification import TOLERANCE_LEVELS, measure_difference


def accumulate_in_torch(total, image, gain):
    next_total = total + image.sum((2, 3)) * gain
    return (image > 2.5).to(torch.uint8), next_total, next_total.flatten().int()


@every_backend
@pytest.mark.parametrize("method", ["load", "load_for_single_use"])
def test_backend_runs_a_model_with_named_inputs_states_and_outputs(backend, method):
    spec = replace(create_accumulator_spec(), load_torch_function=lambda *_: accumulate_in_torch)
    shapes = {"gain": (), "image": (1, 2, 3, 5), "total": (1, 2)}
    runner = getattr(BACKENDS[backend](), method)(spec, shapes, "fp32")
    # These views are not contiguous.
    images = np.random.default_rng(0).integers(0, 6, (3, 1, 2, 5, 3)).astype("f").swapaxes(3, 4)
    results = [
        runner.submit({"gain": np.array(gain, np.int32), "image": image}, reset_state=reset)()
        for image, gain, reset in zip(images, (2, 3, 5), (False, False, True), strict=True)
    ]
    sums = images.sum((1, 3, 4))
    expected_totals = [2 * sums[0], 2 * sums[0] + 3 * sums[1], 5 * sums[2]]
    for outputs, image, total in zip(results, images, expected_totals, strict=True):
        assert outputs.keys() == {"mask", "rounded_total"}
        assert_equal = partial(np.testing.assert_array_equal, strict=True)
        assert_equal(outputs["mask"], (image > 2.5).astype(np.uint8))
        assert_equal(outputs["rounded_total"], total.astype(np.int32))


@every_cpu_backend
@pytest.mark.parametrize("method", ["load", "load_for_single_use"])
def test_outputs_that_alias_an_input_or_each_other_keep_their_names(backend, method):
    model = parse_model("""g (float[n] x, float[n] last)
        => (float[n] same, float[n] copy, float[n] next, float[n] delayed) {
            same = Identity(x) a = Add(x, last) next = Identity(a) copy = Identity(a)
            delayed = Identity(last)
        }""")
    spec = ModelSpec(name="g", model=model, states={"last": "next"})
    # The second load is from the cache.
    for _ in range(2):
        runner = getattr(BACKENDS[backend](), method)(spec, {"x": (1,), "last": (1,)}, "fp32")
        results = [runner.submit({"x": np.float32([x])}, reset_state=False)() for x in (1, 2, 4)]
        assert results == [
            {"same": 1, "copy": 1, "delayed": 0},
            {"same": 2, "copy": 3, "delayed": 1},
            {"same": 4, "copy": 7, "delayed": 3},
        ]


def test_fixed_size_is_that_of_the_first_input():
    def get_fixed_size(shape):
        model = parse_model(f"g (float{shape} x) => (float{shape} y) {{ y = Neg(x) }}")
        return OpenVino().get_fixed_size(ModelSpec(name="g", model=model))

    assert get_fixed_size("[1, 144, 256, 3]") == (256, 144)
    assert get_fixed_size("[1, height, width, 3]") is None


@every_backend
@pytest.mark.parametrize("name", ["starry-night", "starry-night-rnn"])
@pytest.mark.parametrize("size", [(162, 122), (160, 128)], ids=["padded", "aligned"])
def test_backend_matches_the_cpu_reference(backend, name, size):
    style, precision = load_style(name), Stylizer(name, backend=backend).precision
    assert measure_difference(style, style, size, backend=backend) <= TOLERANCE_LEVELS[precision]


@every_backend
def test_overlapped_frames_match_sequential_frames(backend):
    frames, stylizer = media.create_pan(7, 162, 122, step=2), Stylizer(backend=backend)
    expected = [stylizer.paint(frame) for frame in frames]
    stylizer.reset()
    pending, actual = [], []
    for frame in frames:
        pending.append(stylizer.start(frame))
        if len(pending) == stylizer.depth:
            actual.append(pending.pop(0)())
    actual += [get_result() for get_result in pending]
    assert media.compute_difference(actual, expected) < 0.05


@every_backend
def test_still_matches_a_first_frame(backend):
    stylizer = Stylizer(backend=backend)
    for frame in [*media.create_pan(2, 70, 50), media.create_scene(40, 90)]:
        expected = Stylizer(backend=backend).paint(frame)
        assert media.compute_difference(stylizer.paint(frame, still=True), expected) < 1


@requires_no_gpu
@pytest.mark.parametrize(
    "backend", ["tensorrt", "onnxruntime-cuda", "torch-cuda", "torch-compiled"]
)
def test_named_backend_never_falls_back(cli, clip, backend):
    status, _, message = cli("stylize", clip, "--backend", backend)
    assert (status, message.count("\n")) == (1, 1)
    assert not list(clip.parent.glob("clip-*"))


@requires_no_gpu
def test_auto_reports_the_backends_that_it_skipped(clip, monkeypatch):
    def raise_error(*_):
        raise RuntimeError("simulated failure")

    monkeypatch.setattr(OpenVino, "load", raise_error)
    monkeypatch.setattr(selection, "count_gpus", lambda: 1)
    result = stylize(clip)
    assert result.backend == "onnxruntime"
    assert "torch-cuda was skipped" in result.notes[-2]
    assert "simulated failure" in result.notes[-1]
    with pytest.raises(SteadybrushError, match="simulated failure"):
        Stylizer(backend="openvino").paint(media.create_scene(32, 32))


def test_unsupported_precision_names_the_parameter_or_the_flag(cli, clip):
    with pytest.raises(SteadybrushError, match="use `precision='fp32'` or `precision='int8'`"):
        Stylizer(backend="onnxruntime", precision="fp16")
    _, _, message = cli("stylize", clip, "--backend", "onnxruntime", "--precision", "fp16")
    assert "use --precision fp32 or --precision int8" in message


def test_doctor_checks_every_backend_and_gives_remedies(cli):
    checks = {check["name"]: check for check in json.loads(cli("doctor", "--json")[1])}
    automatic_backends = BACKENDS.keys() - {"torch-compiled"}
    assert checks.keys() >= {*automatic_backends, "cameras", "nvenc", "virtual-camera"}
    assert checks["openvino"]["works"]
    assert "levels from fp32" in checks["onnxruntime"]["detail"]
    assert checks["torch-cuda"]["works"] or "nvidia-smi" in checks["torch-cuda"]["detail"]


@pytest.mark.gpu
def test_auto_selects_the_gpu(clip):
    on_gpu = stylize(clip)
    on_cpu = stylize(clip, clip.with_name("cpu.mp4"), style=Stylizer(backend="onnxruntime"))
    assert BACKENDS[on_gpu.backend].uses_gpu
    actual, expected = (media.read_frames(result.output) for result in (on_gpu, on_cpu))
    assert media.compute_difference(actual, expected) < 8
