import numpy as np
import pytest
from PIL import Image
from support import media
from support.browser import browser, page  # noqa: F401


@pytest.fixture
def study_directory(tmp_path):
    """One style with two one-second clips. Method `bright` is the brighter of each pair."""
    style_directory = tmp_path / "study" / "night"
    for method, level in (("bright", 200), ("dark", 50)):
        (style_directory / method).mkdir(parents=True)
        frames = [np.full((36, 64, 3), level, np.uint8)] * 25
        for clip in ("one", "two"):
            media.write_clip(style_directory / method / f"{clip}.webm", frames, codec="libvpx-vp9")
    Image.fromarray(media.create_scene(64, 48)).save(style_directory / "painting.png")
    return style_directory.parent
