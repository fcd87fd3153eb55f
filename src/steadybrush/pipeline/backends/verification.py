"""Compare a model or a backend with the style in fp32 on the CPU."""

from contextlib import suppress

import numpy as np
from PIL import Image

from steadybrush.common.errors import BackendError
from steadybrush.common.samples import SAMPLES_DIRECTORY
from steadybrush.pipeline.backends import BACKENDS, is_installed
from steadybrush.pipeline.backends.loader import StyleLoader, describe_style
from steadybrush.pipeline.media.frame import Pixels, Size
from steadybrush.styles.file import Style

TEST_SIZE = (322, 242)
TOLERANCE_LEVELS = {"fp32": 1.0, "fp16": 2.0, "int8": 6.0}


def find_cpu_backend(style: Style | None = None) -> str:
    """Return the fastest CPU backend, or the fastest that supports `style`."""
    *preferred_names, last_name = (
        name for name, backend in BACKENDS.items() if not backend.uses_gpu and is_installed(backend)
    )
    for name in preferred_names:
        with suppress(BackendError):
            if style is None or BACKENDS[name]().list_precisions(describe_style(style)):
                return name
    return last_name


def measure_difference(reference: Style, style: Style, size: Size, *, backend: str) -> float:
    """Return the largest mean difference in levels over a short pan, a gray and a black frame."""
    with Image.open(SAMPLES_DIRECTORY / "astronaut.jpg") as photo:
        scene = np.asarray(photo.resize((size[0] + 2, size[1])))
    gray = np.full_like(scene[:, 2:], 128)
    steps = [(scene[:, :-2], True), (scene[:, 2:], False), (gray, True), (gray * 0, True)]

    def stylize_frames(loader: StyleLoader) -> list[Pixels]:
        runner = loader.load(size)
        return [runner.submit(frame, reset_state=reset_state)() for frame, reset_state in steps]

    actual_frames = stylize_frames(StyleLoader(style, backend, "auto"))
    expected_frames = stylize_frames(StyleLoader(reference, find_cpu_backend(), "fp32"))
    return max(
        float(np.abs(actual.astype(np.int16) - expected).mean())
        for actual, expected in zip(actual_frames, expected_frames, strict=True)
    )
