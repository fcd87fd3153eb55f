import pytest
import torch

from steadybrush import Recipe, load_style
from steadybrush.common.samples import SAMPLES_DIRECTORY
from steadybrush.models.loading import load_network
from steadybrush.training.dataset import Dataset
from steadybrush.training.images import read_image
from steadybrush.training.initialization import find_nearest_style
from steadybrush.training.objective import Objective
from steadybrush.training.vgg import LossNetwork

CPU = torch.device("cpu")


@pytest.mark.parametrize("name", ["udnie", "delaunay-portrait"])
def test_nearest_style_is_the_one_that_produced_the_painting(name, clip, vgg):
    photo = read_image(SAMPLES_DIRECTORY / "astronaut.jpg", 384)[..., :192, 96:288]
    with torch.no_grad():
        painting = load_network(load_style(name))(photo).clamp(0, 1)
    dataset = Dataset([clip], Recipe(), device=CPU, on_note=pytest.fail)
    objective = Objective(Recipe(window=192), painting, dataset, LossNetwork(vgg, device=CPU))
    assert find_nearest_style("fast", objective).name == name
    assert find_nearest_style("rnn", objective).network == "sfn"
