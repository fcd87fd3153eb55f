"""Draw one frame in every bundled style, on one labeled image."""

import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from steadybrush.common.errors import OutputError
from steadybrush.common.files import StrPath, check_output, write_atomically
from steadybrush.pipeline.media.excerpt import Excerpt
from steadybrush.pipeline.media.formats import IMAGE_SUFFIXES
from steadybrush.pipeline.media.images import encode_image, get_image_format
from steadybrush.pipeline.sources.base import read_frames
from steadybrush.pipeline.sources.files import open_source, read_first_frame
from steadybrush.pipeline.stylizer.stylizer import Stylizer
from steadybrush.styles.file import list_styles

_MAX_FRAME_SIDE = 1280
_MAX_TILE_SIDE = 800


def preview_styles(
    input: StrPath, output: StrPath | None = None, *, overwrite: bool = False
) -> Path:
    """Write a contact sheet of the frame at a third of `input`, and return its path."""
    input = Path(input)
    with open_source(input) as source:
        info = source.info
    path = input.with_name(f"{info.stem}-styles.jpg") if output is None else Path(output)
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        raise OutputError(f"the sheet is an image; name it {path.stem}.jpg or {path.stem}.png")
    check_output(path, inputs=info.files, overwrite=overwrite)
    # Clips often start with black frames or a title.
    seconds = 0 if info.is_still else (info.duration_seconds or 0) / 3
    with open_source(input, Excerpt(start_seconds=seconds, max_side=_MAX_FRAME_SIDE)) as source:
        frame = next(read_frames(source), None)
    rgb = (frame or read_first_frame(input, Excerpt(max_side=_MAX_FRAME_SIDE))).flatten_alpha()
    tiles = {"source": rgb} | {
        style.name: Stylizer(style).paint(rgb, still=True) for style in list_styles()
    }
    sheet = draw_labeled_grid({label: Image.fromarray(tile) for label, tile in tiles.items()})
    format = get_image_format(path)
    # Pillow refuses a quality for uncompressed TIFF.
    options = {} if format == "TIFF" else {"quality": 90}
    content = encode_image(np.asarray(sheet), format, **options)
    with write_atomically(path, overwrite=overwrite) as temporary_path:
        temporary_path.write_bytes(content)
    return path


def draw_labeled_grid(tiles: dict[str, Image.Image], *, column_count: int = 3) -> Image.Image:
    """All `tiles` must have the same size."""
    for tile in tiles.values():
        tile.thumbnail((_MAX_TILE_SIDE, _MAX_TILE_SIDE))
    width, height = tile.size
    sheet = Image.new("RGB", (column_count * width, math.ceil(len(tiles) / column_count) * height))
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(20)
    for index, (label, tile) in enumerate(tiles.items()):
        left, top = index % column_count * width, index // column_count * height
        sheet.paste(tile, (left, top))
        draw.text(
            (left + 10, top + height - 32), label, font=font, stroke_width=3, stroke_fill="black"
        )
    return sheet
