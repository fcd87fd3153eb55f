"""A format-1 checkpoint resumes, and the run ends with the released weights."""

import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

from steadybrush import Recipe, SteadybrushError, Stylizer, load_style, train

DATA = Path(__file__).parent / "data"
STORED_STEP_COUNT = 6
# The error of a tensor, as a fraction of its change over the resumed steps.
MAX_RELATIVE_ERROR = 0.1
# Every field of the released Recipe: (the checkpoint's value, a different value). Only `minutes`,
# `network` and `padding` have their defaults in the checkpoint.
RECIPE_VALUES = {
    "steps": (8, None),
    "minutes": (None, 0.01),
    "seed": (7, 8),
    "network": ("fast-rnn", "sfn"),
    "padding": (None, "zero"),
    "temporal_loss": ("p-fdb", "f-fdb"),
    "interval": (2, 3),
    "painting_side": (192, 208),
    "painting_gain": (1.1, 1.2),
    "crispness": (0.8, 0.7),
    "batch": (2, 3),
    "temporal_batch": (1, 2),
    "window": (48, 64),
    "augment": (False, True),
    "clarity": (0.7, 0.6),
    "boldness": (1.3, 1.4),
    "scene_colour": (0.2, 0.3),
    "loss_saturation": (0.9, 0.8),
    "pooling": ("average", "max"),
    "content_layer": ("relu3_3", "relu2_2"),
    "content_weight": (2.0, 1.0),
    "style_weight": (70.0, 1.0),
    "style_layer_weights": ((1.0, 2.0, 2.5), (1.0, 2.0, 3.0)),
    "palette_weight": (30.0, 1.0),
    "gamut_weight": (7.0, 1.0),
    "brightness_weight": (9.0, 1.0),
    "colour_weight": (12.0, 1.0),
    "stain_weight": (140.0, 1.0),
    "edge_weight": (55.0, 1.0),
    "contour_weight": (3.0, 1.0),
    "calm_weight": (6.0, 1.0),
    "grid_weight": (75.0, 1.0),
    "range_weight": (45.0, 1.0),
    "shift_weight": (130.0, 1.0),
    "temporal_weight": (1.5, 1.0),
    "temporal_share": (0.12, 0.5),
    "muon_rate": (0.02, 0.01),
    "adam_rate": (0.002, 0.001),
    "temporal_rate": (0.001, 0.002),
}
STORED_RECIPE = {name: stored for name, (stored, _) in RECIPE_VALUES.items()}
CHANGED_RECIPE = {name: changed for name, (_, changed) in RECIPE_VALUES.items()}


def run_training(directory, vgg, recipe_fields, **options):
    return train(
        DATA / "coffee.png",
        directory / "style.onnx",
        recipe=Recipe(**recipe_fields),
        footage=[DATA / "astronaut.png"],
        vgg=vgg,
        **{"start_from": DATA / "styles" / "fast-rnn.onnx", **options},
    )


@pytest.fixture
def checkpoint_path(tmp_path, monkeypatch):
    import torch

    # The expected weights come from an fp32 VGG-16. With this capability it would run in bfloat16.
    capabilities = {**torch.cpu.get_capabilities(), "avx512_bf16": False}
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)
    # CUDA has different random number streams.
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    return Path(shutil.copy(DATA / "checkpoint.pt", tmp_path / "style.checkpoint"))


def test_resumed_run_ends_with_released_weights(checkpoint_path, vgg, tmp_path):
    steps = []
    result = run_training(tmp_path, vgg, STORED_RECIPE, on_step=steps.append)
    assert (result.steps, len(steps)) == (8, 8 - STORED_STEP_COUNT)
    assert not checkpoint_path.exists()

    tensors = {tensor.name: tensor for tensor in onnx.load(result.output).graph.initializer}
    with np.load(DATA / "resumed_weights.npz") as archive:
        relative_errors = {}
        for name, (initial, expected) in archive.items():
            actual = onnx.numpy_helper.to_array(tensors[name]).ravel()[: len(expected)]
            error, change = np.linalg.norm([actual - expected, initial - expected], axis=1)
            relative_errors[name] = error / change
    assert np.max(list(relative_errors.values())) <= MAX_RELATIVE_ERROR, relative_errors

    recipe = load_style(result.output).recipe
    expected_recipe = STORED_RECIPE | {"style_layer_weights": [1.0, 2.0, 2.5]}
    assert {name: recipe[name] for name in STORED_RECIPE} == expected_recipe

    # The new file's `int8_ranges` keys must match its tensor names, or int8 equals fp32.
    frame = (np.arange(64 * 96 * 3) % 251).astype(np.uint8).reshape(64, 96, 3)
    int8_output, fp32_output = (
        Stylizer(result.output, backend="openvino", precision=precision).paint(frame).astype(int)
        for precision in ("int8", "fp32")
    )
    assert np.abs(int8_output - fp32_output).mean() > 0.2


def test_one_changed_field_is_refused(checkpoint_path, vgg, tmp_path):
    with pytest.raises(SteadybrushError, match=r"\bcolour_weight\b"):
        run_training(tmp_path, vgg, STORED_RECIPE | {"colour_weight": 13.0})
    assert checkpoint_path.read_bytes() == (DATA / "checkpoint.pt").read_bytes()
    assert not (tmp_path / "style.onnx").exists()


def test_every_changed_field_is_reported(checkpoint_path, vgg, tmp_path):
    with pytest.raises(SteadybrushError) as error:
        run_training(tmp_path, vgg, CHANGED_RECIPE, start_from=None)
    words = set(re.findall(r"\w+", str(error.value).replace(str(checkpoint_path), "")))
    assert {*CHANGED_RECIPE, "start_from"} - words == set()
