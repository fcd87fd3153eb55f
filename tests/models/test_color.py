"""Color conversion, against the figures of the standards."""

import torch

from steadybrush.models.color import RgbToNv12, compute_luma, convert_yuv_to_rgb

PRIMARIES = torch.eye(3)[..., None, None].repeat(1, 1, 2, 2)
# Red, green and blue in limited-range BT.709.
PRIMARIES_YUV = torch.tensor([[63.0, 102, 240], [173, 42, 26], [32, 240, 118]])


def test_luma_is_bt601():
    expected = torch.tensor([0.299, 0.587, 0.114])
    torch.testing.assert_close(compute_luma(PRIMARIES)[:, 0, 0, 0], expected)


def test_nv12_is_bt709_and_converts_back():
    luma, chroma = RgbToNv12()(PRIMARIES)
    yuv = torch.cat([luma[:, 0, :1], chroma[:, 0]], 1)
    assert torch.equal((255 * yuv).round(), PRIMARIES_YUV)
    torch.testing.assert_close(convert_yuv_to_rgb(yuv[..., None, None]), PRIMARIES[..., :1, :1])
