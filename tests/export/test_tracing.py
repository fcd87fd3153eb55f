"""Tracing a network."""

from typing import get_args

import numpy as np
import pytest
import torch
from support import media
from support.graphs import run_model

from steadybrush.export.style_writer import replace_weights
from steadybrush.export.tracing import trace_graph
from steadybrush.models.architectures import ARCHITECTURES, Padding
from steadybrush.models.paper.network import SimpleNetwork


@pytest.mark.parametrize("padding", get_args(Padding))
def test_each_padding_is_traced_for_any_size(padding):
    torch.manual_seed(0)
    network = SimpleNetwork(padding, block_count=1)
    model = replace_weights(trace_graph(network, ARCHITECTURES["sfn"]), network)
    for size in ((70, 53), (3, 2)):
        frame = media.create_scene(*size)[None]
        (actual,), (expected,) = run_model(model, frame=frame), network.infer(torch.tensor(frame))
        assert np.abs(actual.astype(int) - expected.numpy()).max() <= 1
