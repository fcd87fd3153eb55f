"""The registry, and the contract that every architecture fulfills."""

import subprocess
import sys
from typing import get_args

import pytest
import torch
from support import media

from steadybrush.models.architectures import ARCHITECTURES, Network


def test_every_network_value_is_registered():
    assert tuple(ARCHITECTURES) == get_args(Network)


def test_registry_does_not_import_torch():
    script = "import sys, steadybrush.models.architectures; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"False"


@pytest.mark.parametrize("name", ARCHITECTURES)
@pytest.mark.parametrize("size", [(17, 1), (35, 22)], ids=str)
@torch.no_grad()
def test_infer_returns_the_declared_outputs_at_any_size(name, size):
    architecture, frame = ARCHITECTURES[name], torch.tensor(media.create_scene(*size))[None]
    outputs = architecture.create_network().infer(*[frame] * len(architecture.input_names))
    expected = [(frame.shape, torch.uint8)] * len(architecture.output_names)
    assert [(output.shape, output.dtype) for output in outputs] == expected


@pytest.mark.parametrize("name", ARCHITECTURES)
@torch.no_grad()
def test_training_and_inference_compute_the_same_first_frame(name):
    torch.manual_seed(0)
    architecture, frame = ARCHITECTURES[name], torch.tensor(media.create_scene(64, 48))[None]
    network = architecture.create_network()
    actual, *_ = network.infer(frame, *(0 * frame for _ in architecture.state_names))
    expected = network(frame.permute(0, 3, 1, 2) / 255).clamp(0, 1).permute(0, 2, 3, 1) * 255
    # `infer` rounds the frame to NV12 bytes first.
    assert media.compute_difference(actual, expected) < 2
