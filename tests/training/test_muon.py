import torch

from steadybrush.training.muon import orthogonalize


def test_orthogonalize_equalizes_singular_values():
    torch.manual_seed(0)
    matrix = torch.randn(4, 30) * torch.logspace(-1, 0, 4)[:, None]
    singular_values = torch.linalg.svdvals(orthogonalize(matrix))
    assert 0.6 < singular_values.min() <= singular_values.max() < 1.3
