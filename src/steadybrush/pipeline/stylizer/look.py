"""The controls that are applied around the network."""

from dataclasses import dataclass

from steadybrush.common.errors import OptionError


@dataclass(frozen=True, kw_only=True)
class Look:
    strength: float = 1.0
    """0 returns the source, and 1 the fully stylized frame."""
    keep_colors: bool = False
    """Take luma from the stylized frame, and chroma from the source."""
    brush_size: float = 1.0
    """The scale of the strokes."""

    def __post_init__(self) -> None:
        if not 0 <= self.strength <= 1:
            raise OptionError(f"`strength` is {self.strength}; give a number from 0 to 1")
        if not 0.5 <= self.brush_size <= 4:
            raise OptionError(f"`brush_size` is {self.brush_size}; give a number from 0.5 to 4")


DEFAULT_LOOK = Look()
