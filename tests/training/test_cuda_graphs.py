import pytest
import torch

from steadybrush.training.cuda_graphs import CudaGraphCache


@pytest.mark.gpu
def test_replay_uses_new_inputs_and_new_random_numbers():
    cache, total, random_values = CudaGraphCache(), torch.zeros((), device="cuda"), set()

    def accumulate(amount):
        return {"total": total.add_(amount).clone(), "random": torch.rand((), device="cuda")}

    for step in range(1, 9):
        torch.manual_seed(step)
        outputs = cache.run(step % 2, accumulate, total.new_tensor(step))
        assert outputs["total"] == step * (step + 1) / 2
        random_values.add(float(outputs["random"]))
    assert len(random_values) == 8
