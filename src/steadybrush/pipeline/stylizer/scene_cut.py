"""Detect scene cuts for a recurrent model that does not handle them itself."""

import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from steadybrush.pipeline.media.color import subsample_to_rgb
from steadybrush.pipeline.media.frame import Frame

# The mean absolute RGB difference between consecutive frames, in 8-bit levels.
_THRESHOLD_LEVELS = 30
_SUBSAMPLING_STEP = 16


class SceneCutDetector:
    """Its decision does not depend on the pixel format."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()
        self._previous: NDArray[np.int16] | None = None

    def detect_cut(self, frame: Frame) -> bool:
        """Return whether `frame` starts a new scene. The first frame does."""
        current = subsample_to_rgb(self._reformatter, frame, _SUBSAMPLING_STEP).astype(np.int16)
        previous, self._previous = self._previous, current
        if previous is None or previous.shape != current.shape:
            return True
        return bool(np.abs(current - previous).mean() > _THRESHOLD_LEVELS)
