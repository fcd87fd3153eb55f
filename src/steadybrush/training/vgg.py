"""The loss network: torchvision's VGG-16, frozen, up to relu4_3."""

from pathlib import Path

import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from torchvision.models import vgg

from steadybrush.common.errors import TrainingError, format_error
from steadybrush.models.color import compute_luma
from steadybrush.training.winograd import WinogradConv

HUB_MODEL = "timm/vgg16.tv_in1k"
_HUB_FILE = "model.safetensors"
LAYERS = ("relu1_2", "relu2_2", "relu3_3", "relu4_3")
_LAYER_ENDS = (4, 9, 16, 23)
_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_STD = (0.229, 0.224, 0.225)


def create_vgg_layers() -> nn.Sequential:
    """Return the untrained layers, numbered as in torchvision's `features`."""
    layers: nn.Sequential = vgg.make_layers(vgg.cfgs["D"][:13])
    return layers


class LossNetwork(nn.Module):
    """Maps (N, 3, H, W) RGB in 0..1 to the feature maps of the first `depth` `LAYERS`.

    With `allow_bfloat16`, it runs in bfloat16 on a device that supports it, twice as fast.
    """

    def __init__(
        self,
        weights_path: Path | None,
        *,
        device: torch.device,
        average_pooling: bool = False,
        saturation: float = 1,
        allow_bfloat16: bool = False,
    ) -> None:
        super().__init__()
        on_cpu = device.type == "cpu"
        use_bfloat16 = allow_bfloat16 and _supports_bfloat16(device)
        self.dtype = torch.bfloat16 if use_bfloat16 else torch.float32
        self.weights_path = weights_path or _download_weights()
        self.layers = _load_layers(self.weights_path).requires_grad_(False)
        self.layers.to(device, self.dtype).to(memory_format=torch.channels_last)
        for index, layer in enumerate(list(self.layers)):
            if isinstance(layer, nn.MaxPool2d) and average_pooling:
                self.layers[index] = nn.AvgPool2d(2)
            elif isinstance(layer, nn.Conv2d) and index and on_cpu and not use_bfloat16:
                self.layers[index] = WinogradConv(layer)
        self.saturation = saturation
        self.mean = torch.tensor(_IMAGENET_MEAN, device=device).view(3, 1, 1)
        self.std = torch.tensor(_IMAGENET_STD, device=device).view(3, 1, 1)

    def forward(self, images: Tensor, depth: int = len(LAYERS)) -> list[Tensor]:
        if self.saturation != 1:
            images = torch.lerp(compute_luma(images), images, self.saturation)
        features = (images - self.mean) / self.std
        features = features.to(self.dtype, memory_format=torch.channels_last)
        feature_maps = []
        for end, layer in enumerate(list(self.layers)[: _LAYER_ENDS[depth - 1]], start=1):
            features = layer(features)
            if end in _LAYER_ENDS:
                feature_maps.append(features)
        return feature_maps


def _supports_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _download_weights() -> Path:
    # The cache is checked first, because hf_hub_download contacts the hub even for a cached file.
    if isinstance(cached := try_to_load_from_cache(HUB_MODEL, _HUB_FILE), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(HUB_MODEL, _HUB_FILE))
    except Exception as error:  # The hub client propagates its HTTP library's exceptions.
        raise TrainingError(
            f"cannot download VGG-16 ({format_error(error)}); "
            f"fetch {_HUB_FILE} from huggingface.co/{HUB_MODEL} and pass it as `vgg`"
        ) from error


def _load_layers(path: Path) -> nn.Sequential:
    layers = create_vgg_layers()
    try:
        with safe_open(path, framework="pt") as file:
            layers.load_state_dict(
                {name: file.get_tensor(f"features.{name}") for name in layers.state_dict()}
            )
    except (OSError, SafetensorError, RuntimeError) as error:
        raise TrainingError(
            f"cannot read VGG-16 from {path} ({format_error(error)}); "
            f"use {_HUB_FILE} from huggingface.co/{HUB_MODEL}"
        ) from error
    return layers
