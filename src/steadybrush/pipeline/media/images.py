"""Encode an image in memory.

Given a file, Pillow's JPEG and TIFF encoders write to its descriptor and ignore a short write.
"""

import io
from pathlib import Path
from typing import Any

from PIL import Image

from steadybrush.pipeline.media.formats import IMAGE_FORMATS
from steadybrush.pipeline.media.frame import Pixels


def encode_image(pixels: Pixels, format: str, **options: Any) -> bytes:
    Image.fromarray(pixels).save(buffer := io.BytesIO(), format, **options)
    return buffer.getvalue()


def get_image_format(path: Path) -> str:
    return IMAGE_FORMATS[path.suffix.lower()]
