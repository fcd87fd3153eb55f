"""The training hyperparameters. A style file stores the ones that it was trained with."""

from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

from steadybrush.common.errors import OptionError
from steadybrush.models.architectures import ARCHITECTURES, Network, Padding

TemporalLoss = Literal["c-fdb", "p-fdb", "f-fdb", "ofb", "none"]
Preset = Literal["default", "paper"]
DEFAULT_MINUTES = 5.0

_PAPER_STEPS = (20_000, 3_456)
# Section 4.2. docs/paper.md gives the reason for each departure.
_PAPER_FIELDS: dict[str, Any] = {
    "network": "sfn",
    "batch": 4,
    "temporal_batch": 1,
    "window": 256,
    "augment": False,
    "painting_side": 512,
    "clarity": 0.0,
    "boldness": None,
    "scene_colour": 0.0,
    "pooling": "average",
    "content_layer": "relu3_3",
    "content_weight": 1.0,
    "style_weight": 10.0,
    # With average pooling and equal weights, relu3_3 and relu4_3 are 1 to 5% of the style loss.
    "style_layer_weights": (1.0, 2.0, 30.0, 5000.0),
    "temporal_weight": 4.0,
    "temporal_share": _PAPER_STEPS[1] / sum(_PAPER_STEPS),
    "muon_rate": 0.0,
    "adam_rate": 1e-3,
    "temporal_rate": 1e-4,
    **dict.fromkeys(
        ("palette_weight", "gamut_weight", "brightness_weight", "colour_weight", "stain_weight"), 0
    ),
    **dict.fromkeys(
        ("edge_weight", "contour_weight", "calm_weight", "grid_weight", "shift_weight"), 0
    ),
}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Loss weights apply to pixels in 0..1; docs/training.md describes each term."""

    steps: int | None = None
    minutes: float | None = None
    seed: int = 0
    network: Network = "fast-rnn"
    padding: Padding | None = None
    """For sfn and rnn; None is interpolation."""
    temporal_loss: TemporalLoss = "c-fdb"
    interval: int = 1
    painting_side: int = 560
    """The painting's short side in pixels. A higher value gives larger strokes."""
    painting_gain: float = 1.0
    """Multiplies the painting's pixel values, to brighten a dark reproduction."""
    crispness: float = 0.9
    """Scales the painting's high-frequency detail: higher for hard edges, lower for noise."""

    batch: int | None = None
    """Images per step. The defaults of this and the next two fields depend on the device."""
    temporal_batch: int | None = None
    """Frame sequences per temporal step."""
    window: int | None = None
    """The width and height of the loss network's input, in pixels."""
    augment: bool = True
    """Add noise, underexposure and synthetic pans, and normalize the content target's exposure."""
    clarity: float = 0.9
    """The amount of local contrast enhancement in the content target."""
    boldness: float | None = 1.2
    """The minimum scale of the target Gram matrices. None disables the scaling."""
    scene_colour: float = 0.15
    """The fraction of the source's own colors in the low-frequency color target."""
    loss_saturation: float = 1.0
    """The saturation of the loss network's input. Below 1, the pixel terms dominate color."""
    pooling: Literal["max", "average"] = "max"
    content_layer: Literal["relu2_2", "relu3_3"] = "relu2_2"

    content_weight: float = 2.5
    style_weight: float = 80.0
    style_layer_weights: tuple[float, ...] = (1.0, 1.0, 3.0)
    palette_weight: float = 35.0
    gamut_weight: float = 8.0
    brightness_weight: float = 8.0
    colour_weight: float = 14.0
    stain_weight: float = 150.0
    edge_weight: float = 60.0
    contour_weight: float = 2.5
    calm_weight: float = 8.0
    grid_weight: float = 80.0
    range_weight: float = 50.0
    shift_weight: float = 150.0
    temporal_weight: float = 1.2

    temporal_share: float = 0.1
    """The fraction of the budget for the temporal stage."""
    muon_rate: float = 0.005
    """The learning rate of the hidden layers. With 0, Adam trains them too."""
    adam_rate: float = 0.0015
    temporal_rate: float | None = None
    """Adam's learning rate in the temporal stage. Rates decay unless it is set."""

    def __post_init__(self) -> None:
        if self.steps is not None and self.minutes is not None:
            raise OptionError("`steps` and `minutes` are both set; pass one of them")
        limits = {
            "steps": (self.steps, 1, 10**9),
            "minutes": (self.minutes, 0.01, 10**6),
            "seed": (self.seed, 0, 2**32),
            "interval": (self.interval, 1, 64),
            "painting_side": (self.painting_side, 192, 2048),
            "style_weight": (self.style_weight, 0, 10**6),
            "batch": (self.batch, 1, 256),
            "temporal_batch": (self.temporal_batch, 1, 256),
            "window": (self.window, 48, 1024),
        }
        for name, (value, minimum, maximum) in limits.items():
            if value is not None and not minimum <= value <= maximum:
                raise OptionError(f"`{name}` is {value}; pass a number from {minimum} to {maximum}")
        if self.window and self.window % 16:
            raise OptionError(f"`window` is {self.window}; pass a multiple of 16")
        choices = {
            "network": (self.network, get_args(Network)),
            "temporal_loss": (self.temporal_loss, get_args(TemporalLoss)),
            "padding": (self.padding or "interpolation", get_args(Padding)),
        }
        for name, (choice, valid_choices) in choices.items():
            if choice not in valid_choices:
                raise OptionError(f"`{name}` is {choice!r}; choose from {', '.join(valid_choices)}")
        if self.padding and not ARCHITECTURES[self.network].has_padding_choice:
            raise OptionError(
                f"{self.network} has a fixed padding; use `network='sfn'` or `network='rnn'`"
            )

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """The paper's two-stage schedule and loss network. Any budget has the same stage ratio."""
        style_steps, temporal_steps = _PAPER_STEPS
        steps = temporal_steps + (0 if changes.get("temporal_share") == 1 else style_steps)
        budget: dict[str, Any] = {} if changes.get("minutes") else {"steps": steps}
        return cls(**(_PAPER_FIELDS | budget | changes))

    @property
    def has_temporal_stage(self) -> bool:
        """Even with no temporal loss, the RNN must be trained with its own output as input."""
        is_required = ARCHITECTURES[self.network].needs_temporal_stage
        return self.temporal_loss != "none" or is_required or self.temporal_share == 1

    def compute_progress(self, steps: int, seconds: float) -> float:
        """Return the fraction of the budget that `steps` or `seconds` is."""
        if self.steps is not None:
            return steps / self.steps
        return seconds / (60 * (self.minutes or DEFAULT_MINUTES))
