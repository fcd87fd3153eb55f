"""The part of an input that a job reads."""

from dataclasses import dataclass
from fractions import Fraction

from steadybrush.common.errors import OptionError


@dataclass(frozen=True, kw_only=True)
class Excerpt:
    """A time range of an input, and the maximum size at which to read it."""

    start_seconds: float = 0.0
    end_seconds: float | None = None
    max_side: int | None = None
    frame_rate: float = 25.0
    """Applies to image sequences, which have no frame rate of their own."""

    def __post_init__(self) -> None:
        if not 0 <= self.start_seconds < 10**9:
            raise OptionError(
                f"`start_seconds` is {self.start_seconds}; give a time of 0 seconds or more"
            )
        if self.end_seconds is not None and not self.start_seconds < self.end_seconds < 10**9:
            raise OptionError(f"`end_seconds` is {self.end_seconds}; give a time after the start")
        if self.max_side is not None and self.max_side < 16:
            raise OptionError(f"`max_side` is {self.max_side}; give 16 pixels or more")
        if not 0.01 <= self.frame_rate <= 1000:
            raise OptionError(f"`frame_rate` is {self.frame_rate}; give a number from 0.01 to 1000")

    @property
    def start(self) -> Fraction:
        """`start_seconds` as the exact decimal that was written."""
        return Fraction(str(self.start_seconds))

    def is_past_end(self, seconds: Fraction) -> bool:
        return self.end_seconds is not None and seconds >= Fraction(str(self.end_seconds))


DEFAULT_EXCERPT = Excerpt()
