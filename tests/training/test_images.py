import pytest
from PIL import Image

from steadybrush.training.images import read_image


@pytest.mark.parametrize(
    ("mode", "size", "expected_shape"),
    [("RGBA", (4, 2), (192, 384)), ("L", (9000, 300), (192, 768)), ("CMYK", (50, 50), (192, 192))],
)
def test_unusual_modes_and_aspect_ratios(tmp_path, mode, size, expected_shape):
    Image.new(mode, size).save(tmp_path / "painting.tif")
    assert read_image(tmp_path / "painting.tif", 192).shape == (1, 3, *expected_shape)
