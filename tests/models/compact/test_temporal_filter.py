"""The temporal filter and its optical flow."""

import pytest
import torch
from support import media

from steadybrush import load_style
from steadybrush.models.compact.optical_flow import LucasKanade
from steadybrush.models.loading import load_network


def test_optical_flow_recovers_a_pan():
    frames = media.create_pan(2, 160, 128, step=3)
    previous, current = (torch.tensor(frame).float().mean(2)[None, None] for frame in frames)
    flow = LucasKanade()(current, previous)
    assert flow[0].flatten(1).median(1).values.tolist() == pytest.approx([3, 0], abs=0.2)


@torch.no_grad()
def test_dim_cut_leaves_no_ghost_without_a_reset():
    """An exported model has no host to reset it, and dim regions match by chance."""
    network = load_network(load_style("starry-night"))
    before, after = (torch.tensor(media.create_scene(320, 240, seed) // 3)[None] for seed in (1, 2))
    zeros = torch.zeros_like(before)
    (expected, _), (_, state) = network.infer(after, zeros), network.infer(before, zeros)
    actual, _ = network.infer(after, state)
    assert media.compute_difference(actual, expected) < 0.5
