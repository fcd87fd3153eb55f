import numpy as np
import pytest
import torch
from support import media

from steadybrush.models.warping import warp
from steadybrush.training import flow


def test_flow_matches_a_pan_and_masks_disoccluded_pixels():
    frames = torch.tensor(np.array(media.create_pan(2, step=3))).permute(0, 3, 1, 2)[:, None] / 255
    field, confidence = flow.estimate_flow(frames)
    assert field[0, 0].flatten(1).median(1).values.tolist() == pytest.approx([3, 0], abs=0.1)
    assert confidence[..., -2:].max() == 0
    assert confidence[..., 8:-8].mean() > 0.9
    assert (warp(frames[0], field[0]) - frames[1])[..., :-4].abs().mean() < 0.005


def test_inconsistent_flow_has_zero_confidence():
    backward_flow, forward_flow = torch.zeros(2, 1, 2, 4, 4)
    forward_flow[0, 0, 1, 2] = 1
    confidence = flow.compute_confidence(backward_flow, forward_flow)
    assert (confidence[0, 0] == 0).nonzero().tolist() == [[1, 2]]
