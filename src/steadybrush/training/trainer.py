"""The training loop: stages, the learning rate schedule and the state for a checkpoint."""

import math
import random
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

from steadybrush.common.errors import TrainingError
from steadybrush.models.base import StyleNetwork
from steadybrush.training.cuda_graphs import CudaGraphCache
from steadybrush.training.muon import Muon
from steadybrush.training.objective import SHIFT_PROBABILITY, Objective, Terms
from steadybrush.training.recipe import Recipe
from steadybrush.training.steps import Stage, Step

# Fractions of the budget, for a randomly initialized network. With the full style weight, such a
# network learns a texture that ignores its input.
_WARM_UP_FRACTION = 0.02
_STYLE_RAMP_FRACTION = 0.12
_LEARNING_RATE_RAMP_STEPS = 20
_GRADIENT_NORM_KEY = "gradient_norm"


class Trainer:
    def __init__(self, network: StyleNetwork, recipe: Recipe, *, from_scratch: bool) -> None:
        self.network = network
        self._recipe = recipe
        self._from_scratch = from_scratch
        muon_parameters = network.get_hidden_weights() if recipe.muon_rate else []
        adam_parameters = [
            parameter
            for parameter in network.get_stored_parameters().values()
            if not any(parameter is other for other in muon_parameters)
        ]
        self._cuda_graphs = CudaGraphCache() if adam_parameters[0].is_cuda else None
        self._optimizers = [
            torch.optim.Adam(adam_parameters, recipe.adam_rate, (0.9, 0.99), fused=True),
            *([Muon(muon_parameters, recipe.muon_rate)] if muon_parameters else []),
        ]
        self.stage_steps = {stage.value: 0 for stage in Stage}
        self.seconds = 0.0

    @property
    def step_count(self) -> int:
        return sum(self.stage_steps.values())

    def run(self, objective: Objective) -> Iterator[Step]:
        """Train to the end of the budget, yielding after each step."""
        while stage := self._select_next_stage():
            start_time = time.perf_counter()
            terms = self._run_step(objective, stage)
            self.stage_steps[stage] += 1
            self.seconds += time.perf_counter() - start_time
            yield Step(self.step_count, min(1, self._compute_progress()), stage, terms)

    def state_dict(self) -> dict[str, Any]:
        return {
            "network": self.network.get_weights(),
            "optimizers": [optimizer.state_dict() for optimizer in self._optimizers],
            "stage_steps": self.stage_steps,
            "seconds": self.seconds,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.network.load_weights(state["network"])
        for optimizer, stored_state in zip(self._optimizers, state["optimizers"], strict=True):
            # The current param_groups are kept, since the run may have moved to another device.
            optimizer.load_state_dict(optimizer.state_dict() | {"state": stored_state["state"]})
        self.stage_steps, self.seconds = state["stage_steps"], state["seconds"]

    def _compute_progress(self) -> float:
        return self._recipe.compute_progress(self.step_count, self.seconds)

    def _select_next_stage(self) -> Stage | None:
        """Return None when the run is complete. A temporal stage has at least one step."""
        recipe, progress = self._recipe, self._compute_progress()
        has_temporal_stage = recipe.has_temporal_stage
        if progress >= 1:
            needs_temporal_step = has_temporal_stage and not self.stage_steps[Stage.TEMPORAL]
            return Stage.TEMPORAL if needs_temporal_step else None
        next_progress = recipe.compute_progress(self.step_count + 1, self.seconds)
        if has_temporal_stage and next_progress > 1 - recipe.temporal_share:
            return Stage.TEMPORAL
        if self._from_scratch and next_progress < _WARM_UP_FRACTION:
            return Stage.WARM_UP
        return Stage.STYLE

    def _compute_learning_rate_scale(self, stage: Stage, progress: float) -> float:
        """Return the factor that multiplies the recipe's learning rates in this step."""
        if self._recipe.temporal_rate is None:
            ramp = min(1, (self.step_count + 1) / _LEARNING_RATE_RAMP_STEPS)
            return ramp * min(1, 1.4 * (1 - progress) + 0.01)
        return self._recipe.temporal_rate / self._recipe.adam_rate if stage is Stage.TEMPORAL else 1

    def _run_step(self, objective: Objective, stage: Stage) -> dict[str, float]:
        progress = min(1, self._compute_progress())
        # Reseeded at every step, so that a resumed run is identical to an uninterrupted one.
        rng = random.Random(f"{self._recipe.seed} {self.step_count}")
        torch.manual_seed(rng.getrandbits(63))
        style_ramp = min(1, 0.1 + progress / _STYLE_RAMP_FRACTION) if self._from_scratch else 1
        batch = objective.sample_batch(self.network, stage, rng)
        learning_rate_scale = self._compute_learning_rate_scale(stage, progress)
        inputs = (batch, *batch.new_tensor([style_ramp, learning_rate_scale]))
        with_shift_loss = rng.random() < SHIFT_PROBABILITY
        update = partial(self.update_weights, objective, stage, with_shift_loss)
        if self._cuda_graphs and not objective.needs_host_transfer(stage):
            terms = self._cuda_graphs.run((stage, with_shift_loss), update, *inputs)
        else:
            terms = update(*inputs)
        values = dict(zip(terms, torch.stack(list(terms.values())).tolist(), strict=True))
        if not math.isfinite(values.pop(_GRADIENT_NORM_KEY) + sum(values.values())):
            raise TrainingError(
                f"training diverged at step {self.step_count + 1} and wrote no style; "
                "try a lower `style_weight` or another `seed`"
            )
        return values

    def update_weights(
        self,
        objective: Objective,
        stage: Stage,
        with_shift_loss: bool,
        batch: Tensor,
        style_ramp: Tensor,
        learning_rate_scale: Tensor,
    ) -> Terms:
        """Run one optimizer step, and return the loss terms and the gradient norm.

        It does not synchronize with the host, so that `CudaGraphCache` can capture it.
        """
        terms = objective.compute_terms(
            self.network, stage, batch, style_ramp=style_ramp, with_shift_loss=with_shift_loss
        )
        self.network.zero_grad()
        torch.autograd.backward(torch.stack(list(terms.values())).sum())
        terms[_GRADIENT_NORM_KEY] = torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        # Adam warns if it has capturable=True outside a graph capture.
        is_capturing = batch.is_cuda and torch.cuda.is_current_stream_capturing()
        for optimizer in self._optimizers:
            learning_rate = optimizer.defaults["lr"] * learning_rate_scale
            optimizer.param_groups[0].update(lr=learning_rate, capturable=is_capturing)
            optimizer.step()
        self.network.apply_constraints()
        return {name: value.detach() for name, value in terms.items()}
