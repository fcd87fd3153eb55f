"""Adapt a live job's working resolution to the time that inference takes."""

from collections.abc import Callable
from statistics import median

# Halves the pixel count. With a smaller first step, resizing would cost most of the saving.
_STEP_FACTOR = 0.7
# The last step may be as small as this, in order to end exactly on the minimum size.
_MAX_LAST_STEP_FACTOR = 0.85
_MIN_SHORT_SIDE = 180
_WINDOW_SECONDS = 1.5
_INITIAL_STEP_UP_DELAY_SECONDS = 4.0
_MAX_LOAD_FOR_STEP_UP = 0.95


class ResolutionController:
    """Lowers `resolution` while frames exceed their time budget, and raises it when they allow.

    `shed_load` is called before the resolution is lowered, and returns whether it freed CPU time.
    """

    def __init__(self, shed_load: Callable[[], bool] = lambda: False) -> None:
        self._shed_load = shed_load
        self._steps = [1.0]
        self._step_up_delay_seconds = _INITIAL_STEP_UP_DELAY_SECONDS
        self.clear_samples()

    @property
    def resolution(self) -> float:
        return self._steps[-1]

    def clear_samples(self) -> None:
        """Call after a change of style or size, which invalidates the timings."""
        self._loads: list[float] = []
        self._window_seconds = self._headroom_seconds = 0.0

    def add_sample(self, seconds: float, *, budget_seconds: float, short_side: int) -> None:
        """Record one frame's time. `short_side` is the working size's at a resolution of 1."""
        self._loads.append(seconds / budget_seconds)
        self._window_seconds += max(seconds, budget_seconds)
        if self._window_seconds < _WINDOW_SECONDS:
            return
        previous = self.resolution
        full_load = median(self._loads) / previous**2
        if full_load * previous**2 > 1 and self._shed_load():
            self.clear_samples()
            return
        headroom_seconds = self._headroom_seconds + self._window_seconds
        headroom_seconds *= self._can_step_up(full_load)
        min_resolution = _MIN_SHORT_SIDE / short_side
        while (
            full_load * self.resolution**2 > 1
            and min_resolution < self.resolution * _MAX_LAST_STEP_FACTOR
        ):
            self._steps.append(max(min_resolution, self.resolution * _STEP_FACTOR))
        while headroom_seconds >= self._step_up_delay_seconds and self._can_step_up(full_load):
            self._steps.pop()
        # Exponential backoff keeps the stroke size from oscillating.
        if self.resolution > previous:
            self._step_up_delay_seconds *= 2
        self.clear_samples()
        self._headroom_seconds = headroom_seconds if self.resolution == previous else 0

    def _can_step_up(self, full_load: float) -> bool:
        """`full_load` is the estimated frame time at a resolution of 1, divided by the budget."""
        return len(self._steps) > 1 and full_load * self._steps[-2] ** 2 < _MAX_LOAD_FOR_STEP_UP
