"""The paper's paddings."""

import pytest
import torch
import torch.nn.functional as F

from steadybrush.models.paper.padding import pad


def test_interpolation_padding_is_the_resized_map_around_the_original():
    features = torch.rand(2, 3, 5, 7)
    expected = F.interpolate(features, (7, 9), mode="bilinear")
    expected[..., 1:-1, 1:-1] = features
    torch.testing.assert_close(pad(features, "interpolation"), expected)


@pytest.mark.parametrize(
    ("padding", "row"),
    [("zero", [0, 3, 4, 5, 0]), ("replicate", [3, 3, 4, 5, 5]), ("reflect", [4, 3, 4, 5, 4])],
)
def test_standard_paddings(padding, row):
    assert pad(torch.arange(9.0).view(1, 1, 3, 3), padding)[0, 0, 2].tolist() == row
