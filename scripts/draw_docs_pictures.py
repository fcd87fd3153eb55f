"""Redraw the README's images and the live page's thumbnails, from the bundled samples."""

from pathlib import Path

import numpy as np
from PIL import Image

from steadybrush import Excerpt, Stylizer, list_styles
from steadybrush.common.samples import DEMO_CLIP, SAMPLES_DIRECTORY
from steadybrush.pipeline.jobs.contact_sheet import draw_labeled_grid
from steadybrush.pipeline.sources.files import read_first_frame

IMAGE_DIRECTORY = Path(__file__).parent.parent / "docs" / "pictures"


def main() -> None:
    bunny = read_first_frame(DEMO_CLIP, Excerpt(start_seconds=4, max_side=854)).pixels
    comparison = Image.fromarray(np.hstack([bunny, Stylizer().paint(bunny)]))
    comparison.save(IMAGE_DIRECTORY / "before-and-after.jpg", quality=88)

    astronaut = read_first_frame(SAMPLES_DIRECTORY / "astronaut.jpg").pixels[:400, :400]
    rocket = read_first_frame(SAMPLES_DIRECTORY / "rocket.jpg").pixels[-400:, 120:520]
    tiles = {}
    for style in list_styles():
        stylizer = Stylizer(style)
        stylized = [stylizer.reset() or stylizer.paint(photo) for photo in (astronaut, rocket)]
        tiles[style.name] = Image.fromarray(np.hstack(stylized))
        thumbnail = tiles[style.name].crop((40, 10, 400, 280)).resize((240, 180))
        thumbnail.save(style.path.with_suffix(".jpg"), quality=80)
    draw_labeled_grid(tiles, column_count=2).save(IMAGE_DIRECTORY / "gallery.jpg", quality=85)


if __name__ == "__main__":
    main()
