"""The recurrent part of `fast-rnn`: a motion-compensated moving average of the coarse output.

A small network's strokes flicker when the camera moves by a fraction of a cell, however it is
trained. The filter has no learned weights. It reuses the previous output only where the warped
previous thumbnail matches the current one, so that occlusions leave no ghost.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from steadybrush.models.compact.motion_compensation import blend_with_previous
from steadybrush.models.compact.optical_flow import LucasKanade
from steadybrush.models.filters import compute_gradients
from steadybrush.models.frames import convert_to_bytes
from steadybrush.models.warping import warp

_MAX_PREVIOUS_WEIGHT = 0.85
# The thumbnail difference, in 8-bit levels, that still counts as a match. Edges get a higher
# tolerance, since a flow error of a tenth of a cell already changes them.
_MATCH_LEVELS = 5.5
_EDGE_TOLERANCE = 0.35
# Over this range of the frame's mean match, the weight of the previous output rises from zero.
# Below it, the regions that match do so by chance.
_MIN_MEAN_MATCH, _FULL_MEAN_MATCH = 0.3, 0.45


class TemporalFilter(nn.Module):
    """Its state holds the previous coarse output and then the previous thumbnail, as bytes.

    The thumbnail's levels start at 1, so a state of zeros means that there is no previous frame.
    In a frame of a few pixels the thumbnail does not fit, and the filter has no effect.
    """

    def __init__(self) -> None:
        super().__init__()
        self.optical_flow = LucasKanade()

    def forward(self, coarse: Tensor, thumbnail: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Return the filtered `coarse` and the next state. `coarse` and `thumbnail` are in 0..1."""
        # Rounded like the stored thumbnail, so that a static scene has exactly zero flow.
        thumbnail = (thumbnail * 255).round().clamp(1, 255)
        previous_coarse, previous_thumbnail = _unpack_state(state, coarse.shape, thumbnail.shape)
        previous_thumbnail = previous_thumbnail.float()
        flow = self.optical_flow(thumbnail[:, :1], previous_thumbnail[:, :1])
        weight = self._compute_weight(thumbnail, warp(previous_thumbnail, flow, padding="zeros"))
        blended = blend_with_previous(convert_to_bytes(coarse), previous_coarse, flow, weight)
        return blended.float() / 255, _pack_state(state.shape, blended, thumbnail.to(torch.uint8))

    def _compute_weight(self, thumbnail: Tensor, warped: Tensor) -> Tensor:
        """Return the (1, 1, h, w) weight of the previous output."""
        y, u, v = torch.split((thumbnail - warped).square(), 1, 1)
        dx, dy = compute_gradients(thumbnail[:, :1], self.optical_flow.gradient_kernels)
        error, edge_energy = (
            F.avg_pool2d(energy, 3, stride=1, padding=1)
            for energy in (y + u + v, dx * dx + dy * dy)
        )
        match = torch.exp(-error / (_MATCH_LEVELS**2 + _EDGE_TOLERANCE * edge_energy))
        confidence = (match.mean() - _MIN_MEAN_MATCH) / (_FULL_MEAN_MATCH - _MIN_MEAN_MATCH)
        # Zero outside the previous frame, and everywhere if there is none.
        is_valid = warped[:, :1].clamp(max=1)
        return _MAX_PREVIOUS_WEIGHT * confidence.clamp(0, 1) * match * is_valid


def _pack_state(shape: torch.Size, *tensors: Tensor) -> Tensor:
    values = torch.cat([tensor.flatten() for tensor in tensors])
    return _split_vector(values, [math.prod(shape)])[0].view(shape)


def _unpack_state(state: Tensor, *shapes: torch.Size) -> list[Tensor]:
    parts = _split_vector(state.flatten(), [math.prod(shape) for shape in shapes])
    return [part.view(shape) for part, shape in zip(parts, shapes, strict=True)]


def _split_vector(values: Tensor, lengths: list[int]) -> list[Tensor]:
    """Return the leading parts of `values`, extended with zeros if it is too short."""
    # Not a Pad that is negative for a long vector: OpenVINO 2026.5 then returns stale outputs.
    missing_count = torch.sym_max(sum(lengths) - values.shape[0], 0)
    values = torch.cat([values, values.new_zeros(missing_count)])
    return list(values.split_with_sizes([*lengths, values.shape[0] - sum(lengths)])[:-1])
