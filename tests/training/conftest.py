import pytest
import torch

from steadybrush import Recipe, train
from steadybrush.training.dataset import Dataset
from steadybrush.training.images import read_image
from steadybrush.training.objective import Objective
from steadybrush.training.vgg import LossNetwork


@pytest.fixture
def run_training(painting, clip, vgg, tmp_path):
    """Call `train` with a short recipe. `recipe_fields` and `options` override its arguments."""

    def run(name, recipe_fields=None, **options):
        recipe = Recipe(**{"steps": 3, "painting_side": 192, **(recipe_fields or {})})
        options = {"footage": [clip], "vgg": vgg, **options}
        return train(painting, tmp_path / name, recipe=recipe, **options)

    return run


@pytest.fixture
def create_objective(painting, clip, vgg):
    device = torch.device("cpu")
    dataset = Dataset([clip], Recipe(), device=device, on_note=pytest.fail)
    image, loss_network = read_image(painting, 192), LossNetwork(vgg, device=device)
    return lambda recipe: Objective(recipe, image, dataset, loss_network)
