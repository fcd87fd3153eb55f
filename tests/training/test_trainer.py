import random

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from steadybrush import Recipe
from steadybrush.models.architectures import ARCHITECTURES
from steadybrush.models.compact.network import CompactNetwork
from steadybrush.training.dataset import Dataset
from steadybrush.training.images import read_image
from steadybrush.training.objective import Objective
from steadybrush.training.steps import Stage
from steadybrush.training.trainer import Trainer
from steadybrush.training.vgg import LossNetwork

CPU = torch.device("cpu")


@pytest.mark.parametrize("architecture", ["fast", "rnn"])
@pytest.mark.parametrize("stage", Stage)
def test_step_does_not_synchronize_with_the_host(create_objective, architecture, stage):
    """A CUDA graph cannot capture a synchronization."""
    operator_names = set()

    class OperatorRecorder(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            operator_names.add(operator.overloadpacket.__name__)
            return operator(*args, **(kwargs or {}))

    recipe, network = (
        Recipe(network=architecture, window=48),
        ARCHITECTURES[architecture].create_network(),
    )
    objective, trainer = create_objective(recipe), Trainer(network, recipe, from_scratch=False)
    batch, one = objective.sample_batch(network, stage, random.Random(0)), torch.ones(())
    with OperatorRecorder():
        trainer.update_weights(objective, stage, True, batch, one, one)
    assert "convolution_backward" in operator_names
    assert not operator_names & {
        "_local_scalar_dense",
        "lift_fresh",
        "nonzero",
        "_linalg_check_errors",
    }


def test_loss_decreases(create_objective):
    torch.manual_seed(0)
    recipe, network = Recipe(steps=20, temporal_loss="none"), CompactNetwork()
    objective = create_objective(recipe)

    def compute_loss():
        torch.manual_seed(0)
        batch = objective.sample_batch(network, Stage.STYLE, random.Random(0))
        terms = objective.compute_terms(
            network, Stage.STYLE, batch, style_ramp=1, with_shift_loss=True
        )
        return sum(terms.values())

    initial_loss = compute_loss()
    stages = {step.stage for step in Trainer(network, recipe, from_scratch=True).run(objective)}
    assert compute_loss() < 0.8 * initial_loss
    assert Stage.TEMPORAL not in stages


@pytest.mark.parametrize("loss_name", ["c-fdb", "p-fdb", "f-fdb", "ofb"])
def test_single_step_run_uses_its_temporal_loss(create_objective, loss_name):
    recipe = Recipe(steps=1, temporal_loss=loss_name)
    (step,) = Trainer(CompactNetwork(), recipe, from_scratch=True).run(create_objective(recipe))
    assert step.terms[loss_name] > 0


def test_timed_run_ends_with_a_temporal_step(create_objective):
    recipe = Recipe(minutes=0.01)
    steps = list(
        Trainer(CompactNetwork(), recipe, from_scratch=False).run(create_objective(recipe))
    )
    assert (steps[0].stage, steps[-1].stage) == (Stage.STYLE, Stage.TEMPORAL)


@pytest.mark.parametrize(("architecture", "sequence_length"), [("sfn", 2), ("rnn", 4)])
def test_paper_preset_has_two_stages_at_the_papers_rates(
    painting, clip, vgg, architecture, sequence_length
):
    recipe = Recipe.paper(
        steps=2, window=48, painting_side=192, network=architecture, temporal_loss="ofb"
    )
    loss_network, batch_sizes = LossNetwork(vgg, device=CPU, average_pooling=True), []
    dataset = Dataset([clip], recipe, device=CPU, on_note=pytest.fail)
    objective = Objective(recipe, read_image(painting, 192), dataset, loss_network)
    loss_network.register_forward_pre_hook(lambda _, inputs: batch_sizes.append(len(inputs[0])))
    trainer = Trainer(
        ARCHITECTURES[architecture].create_network("zero"), recipe, from_scratch=False
    )
    actual = [
        (
            set(step.terms),
            batch_sizes[-1],
            *(state["param_groups"][0]["lr"] for state in trainer.state_dict()["optimizers"]),
        )
        for step in trainer.run(objective)
    ]
    assert actual == [
        ({"content", "style"}, 4, 1e-3),
        ({"content", "style", "ofb"}, sequence_length, pytest.approx(1e-4)),
    ]
