"""A clip whose frames encode their own times, and a slow stylizer."""

import time

import numpy as np

from steadybrush import Stylizer
from support import media


def write_timed_clip(path):
    """Two seconds at 25 fps, in which a frame's brightness encodes its time."""
    frames = [np.full((48, 64, 3), 20 + 4 * index, np.uint8) for index in range(50)]
    return media.write_clip(path, frames, audio_codecs=["aac"])


def read_source_times(path):
    """Return the time in the timed clip of each frame of a recording."""
    return [(frame.mean() - 20) / 100 for frame in media.read_frames(path)]


def delay_stylizer(monkeypatch, get_delay_seconds):
    submit_frame = Stylizer.submit_frame

    def submit_delayed_frame(self, *arguments, **options):
        time.sleep(get_delay_seconds(self))
        return submit_frame(self, *arguments, **options)

    monkeypatch.setattr(Stylizer, "submit_frame", submit_delayed_frame)
