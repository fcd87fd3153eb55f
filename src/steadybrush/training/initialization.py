"""Choose the bundled style whose weights initialize a new one."""

import torch

from steadybrush.common.samples import SAMPLES_DIRECTORY
from steadybrush.models.architectures import ARCHITECTURES, Network
from steadybrush.models.loading import load_network
from steadybrush.styles.file import Style, list_styles
from steadybrush.training.images import read_image
from steadybrush.training.objective import Objective

_SAMPLE_SIZE = 192


@torch.no_grad()
def find_nearest_style(architecture: Network, objective: Objective) -> Style:
    """Return the compatible style with the texture that is most like the painting's.

    Colors are ignored, because a network relearns them quickly.
    """
    initial_architecture = ARCHITECTURES[architecture].parent
    photo = read_image(SAMPLES_DIRECTORY / "astronaut.jpg", 2 * _SAMPLE_SIZE)
    sample = photo[..., :_SAMPLE_SIZE, _SAMPLE_SIZE // 2 : 3 * _SAMPLE_SIZE // 2]
    return min(
        (style for style in list_styles() if style.network == initial_architecture),
        key=lambda style: objective.feature_terms.compute_texture_loss(load_network(style)(sample)),
    )
