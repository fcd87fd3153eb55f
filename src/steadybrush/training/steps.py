"""The progress that `on_step` receives. Importable without torch, for the signature of `train`."""

from dataclasses import dataclass
from enum import StrEnum


class Stage(StrEnum):
    WARM_UP = "warm-up"
    STYLE = "style"
    TEMPORAL = "temporal"


@dataclass(frozen=True)
class Step:
    count: int
    """The number of completed steps."""
    share_done: float
    """The fraction of the budget that has been used, in 0..1."""
    stage: Stage
    terms: dict[str, float]
    """The weighted loss terms by name."""
