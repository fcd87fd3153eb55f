"""The compact network: a U-Net computes a coarse output, and a refinement head sharpens it."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from steadybrush.graph import nv12
from steadybrush.models.base import StyleNetwork, TrainingOutput
from steadybrush.models.color import Nv12Planes, RgbToNv12, convert_yuv_to_rgb, pad_planes
from steadybrush.models.compact.backbone import CELL_SIZE, COARSE_CHANNELS, Backbone, BackboneOutput
from steadybrush.models.compact.initialization import initialize_weights
from steadybrush.models.compact.refinement import RefinementHead
from steadybrush.models.compact.stored_names import STORED_NAMES
from steadybrush.models.compact.temporal_filter import TemporalFilter
from steadybrush.models.exposure import compute_fade_gain
from steadybrush.models.filters import blur
from steadybrush.models.frames import compute_padding, convert_to_bytes, convert_to_image


class _ForwardPass(NamedTuple):
    features: Tensor
    """The input of the RGB head and of the NV12 head."""
    backbone: BackboneOutput
    next_states: list[Tensor]


class CompactNetwork(StyleNetwork):
    """`fast`: stylizes each frame independently."""

    stored_names = STORED_NAMES
    size_multiple = 16
    intermediate_names = (nv12.INPUT_NAME, nv12.OUTPUT_NAME)

    def __init__(self) -> None:
        super().__init__()
        self.rgb_to_nv12 = RgbToNv12()
        self.backbone = Backbone()
        self.temporal_filter: TemporalFilter | None = None
        self.refinement = RefinementHead()
        initialize_weights(self.backbone, self.refinement)

    def _run(
        self,
        planes: Nv12Planes,
        states: Sequence[Tensor] = (),
        *,
        noise_texture: Tensor | None = None,
        blur_sigma: Tensor | None = None,
    ) -> _ForwardPass:
        """The forward pass. Blending frames softens edges, so it precedes the refinement."""
        backbone = self.backbone(planes, noise_texture)
        coarse, next_states = backbone.coarse, []
        if self.temporal_filter is not None and states:
            coarse, *next_states = self.temporal_filter(coarse, backbone.thumbnail, *states)
        if blur_sigma is not None:
            coarse = F.pixel_unshuffle(blur(F.pixel_shuffle(coarse, 2), blur_sigma, radius=2), 2)
        return _ForwardPass(self.refinement(coarse, backbone.detail), backbone, next_states)

    def forward(self, images: Tensor) -> Tensor:
        return self.refinement.render_image(self._run(self.rgb_to_nv12(images)).features)

    def forward_training(
        self, sequences: Tensor, *, noise_texture: Tensor, blur_sigma: Tensor
    ) -> TrainingOutput:
        features, backbone, _ = self._run(
            self.rgb_to_nv12(sequences.flatten(0, 1)),
            noise_texture=noise_texture[..., ::CELL_SIZE, ::CELL_SIZE],
            blur_sigma=blur_sigma,
        )
        stylized = self.refinement.render_image(features)
        return TrainingOutput(stylized, backbone.coarse, backbone.guides)

    def infer(self, frame: Tensor, *states: Tensor) -> tuple[Tensor, ...]:
        planes = self.rgb_to_nv12(convert_to_image(frame, 2))
        nv12_frame = torch.cat([convert_to_bytes(plane) for plane in planes], 1)
        # `graph.nv12` cuts the graph here, so the rest may use the size of `frame` but no pixels.
        height, width = planes.luma.shape[1:]
        features, gain, next_states = self._run_frame(nv12_frame, height, width, states)
        output = self.refinement.render_rgb_frame(features, gain, *frame.shape[1:3])
        if not torch.compiler.is_exporting():
            return output, *next_states
        nv12_output = self.refinement.render_nv12_frame(features, gain, height, width)
        return output, *next_states, nv12_frame, nv12_output

    def infer_nv12(self, frame: Tensor, *states: Tensor) -> tuple[Tensor, ...]:
        height, width = frame.shape[1] * 2 // 3, frame.shape[2]
        features, gain, next_states = self._run_frame(frame, height, width, states)
        return self.refinement.render_nv12_frame(features, gain, height, width), *next_states

    def _run_frame(
        self, nv12_frame: Tensor, height: int, width: int, states: Sequence[Tensor]
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        """Return the input of the heads, the fade gain and the next states."""
        bottom, right = (compute_padding(size, self.size_multiple) for size in (height, width))
        planes = Nv12Planes(*nv12_frame.split_with_sizes([height, height // 2], 1))
        planes = pad_planes(planes, (0, right, 0, bottom))
        result = self._run(Nv12Planes(*(plane.float() / 255 for plane in planes)), states)
        gain = compute_fade_gain(convert_yuv_to_rgb(result.backbone.thumbnail))
        return result.features, gain, result.next_states

    def get_outer_layers(self) -> tuple[nn.Conv2d, ...]:
        backbone, refinement = self.backbone, self.refinement
        heads = (backbone.head, refinement.rgb_head, refinement.nv12_head)
        return backbone.stem, backbone.guide_stem, refinement.stem, *heads

    def get_derived_layers(self) -> dict[nn.Conv2d, nn.Conv2d]:
        return {self.refinement.nv12_head: self.refinement.rgb_head}

    def update_derived_layers(self) -> None:
        self.refinement.derive_nv12_head()

    def get_fused_activations(self) -> dict[nn.Conv2d, nn.Module]:
        backbone = self.backbone
        return {backbone.guide_stem: backbone.guide_stem, backbone.stem: backbone.stem_activation}

    @torch.no_grad()
    def apply_constraints(self) -> None:
        """Give the pixels of a cell equal gains and biases, so that flat features stay flat."""
        head = self.backbone.head
        kernels = head.weight.view(COARSE_CHANNELS, 4, -1, 3, 3)
        gains = kernels.mean((3, 4), keepdim=True)
        kernels += gains.mean(1, keepdim=True) - gains
        assert head.bias is not None
        biases = head.bias.view(COARSE_CHANNELS, 4)
        biases.copy_(biases.mean(1, keepdim=True).expand_as(biases))


class RecurrentCompactNetwork(CompactNetwork):
    """`fast-rnn`: the same weights, with a temporal filter that training simulates by a blur."""

    def __init__(self) -> None:
        super().__init__()
        self.temporal_filter = TemporalFilter()
