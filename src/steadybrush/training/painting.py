"""Preprocess the painting and compute the statistics that the losses use as targets."""

from itertools import product

import torch
from torch import Tensor

from steadybrush.models.color import compute_luma
from steadybrush.models.filters import blur
from steadybrush.training.losses import compute_gram
from steadybrush.training.vgg import LossNetwork

# High-frequency detail below this amplitude is the fabric's texture or JPEG noise.
_NOISE_THRESHOLD = 0.02
# Keeps a color transfer from amplifying the chroma noise of a gray image.
_MIN_COLOR_STD = 0.04
_NEWTON_SCHULZ_ITERATIONS = 18


def preprocess_painting(image: Tensor, *, gain: float, crispness: float) -> Tensor:
    """Denoise `image` and keep its edges. A network would learn fabric texture as a fixed grid."""
    blurred = blur(image, 0.8)
    power = blur((image - blurred).square().mean(1, keepdim=True), 1.0)
    detail_weight = crispness * power / (power + _NOISE_THRESHOLD**2)
    return (gain * blurred.lerp(image, detail_weight)).clamp(0, 1)


class PaintingStatistics:
    @torch.no_grad()
    def __init__(
        self, image: Tensor, loss_network: LossNetwork, *, window_size: int, depth: int
    ) -> None:
        self.pixels = image[0].flatten(1)
        self.mean = self.pixels.mean(1, keepdim=True)
        self.covariance = self.pixels.cov()
        self.luma_std, self.luma_mean = torch.std_mean(compute_luma(image))

        # Averaged over windows of the training size. VGG's zero padding then biases the output's
        # and the target's Gram matrices equally, so the network learns no border artifacts.
        origins = [
            torch.linspace(0, size - window_size, size // window_size + 1).long().tolist()
            for size in image.shape[2:]
        ]
        windows = (
            image[..., y : y + window_size, x : x + window_size] for y, x in product(*origins)
        )
        window_grams = [
            [compute_gram(features) for features in loss_network(window, depth)]
            for window in windows
        ]
        self.grams = [torch.cat(grams).mean(0) for grams in zip(*window_grams, strict=True)]

    def transfer_colors(self, images: Tensor) -> Tensor:
        """Give each image the painting's color mean and covariance, by linear optimal transport."""
        pixels = images.flatten(2)
        pixels = pixels - pixels.mean(2, keepdim=True)
        regularizer = _MIN_COLOR_STD**2 * torch.eye(3, device=images.device)
        root, inverse_root = _compute_matrix_roots(
            pixels @ pixels.mT / pixels.shape[2] + regularizer
        )
        product_root, _ = _compute_matrix_roots(root @ self.covariance @ root)
        transport = inverse_root @ product_root @ inverse_root
        return (transport @ pixels + self.mean).view(images.shape)


def _compute_matrix_roots(matrices: Tensor) -> tuple[Tensor, Tensor]:
    """Return the square roots of (N, 3, 3) covariance matrices, and their inverses.

    This uses Newton-Schulz iteration, since torch's eigendecomposition synchronizes with the host.
    """
    scale = matrices.norm(dim=(1, 2), keepdim=True) + 1e-12
    identity = torch.eye(3, device=matrices.device).expand_as(matrices)
    # A gray painting's covariance is singular, and rounding could make an eigenvalue negative.
    root, inverse_root = matrices / scale + 1e-6 * identity, identity
    for _ in range(_NEWTON_SCHULZ_ITERATIONS):
        correction = identity.baddbmm(inverse_root, root, beta=1.5, alpha=-0.5)
        root, inverse_root = root @ correction, correction @ inverse_root
    return root * scale.sqrt(), inverse_root / scale.sqrt()
