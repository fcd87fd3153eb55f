"""Train a style: validate the inputs, run the trainer, and write checkpoints and the result."""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from steadybrush.common.errors import OptionError, OutputError, StyleError, TrainingError
from steadybrush.common.files import StrPath, check_input, check_output
from steadybrush.common.locks import lock_output
from steadybrush.common.optional_imports import guard_imports
from steadybrush.common.samples import SAMPLES_DIRECTORY
from steadybrush.models.architectures import ARCHITECTURES
from steadybrush.styles.file import Style, load_style
from steadybrush.training.digests import compute_dataset_digest, compute_file_digest
from steadybrush.training.recipe import Recipe
from steadybrush.training.steps import Step
from steadybrush.training.stored_names import serialize_recipe

_CHECKPOINT_INTERVAL_SECONDS = 60
_CALIBRATION_CROP_COUNT = 32
_CALIBRATION_CROP_SIZE = 320
_DEFAULT_RECIPE = Recipe()


@dataclass(frozen=True)
class TrainResult:
    output: Path
    preview: Path
    device: str
    started_from: str | None
    steps: int
    seconds: float
    """The time spent in training steps, including those before a resume."""


def train(
    painting: StrPath,
    output: StrPath,
    *,
    recipe: Recipe = _DEFAULT_RECIPE,
    footage: Sequence[StrPath] = (),
    start_from: StrPath | None = "auto",
    first_stage: StrPath | None = None,
    credit: str | None = None,
    vgg: StrPath | None = None,
    overwrite: bool = False,
    on_step: Callable[[Step], None] = lambda _: None,
    on_note: Callable[[str], None] = lambda _: None,
) -> TrainResult:
    """Train a style from `painting` and write it to `output`. Needs the `train` extra.

    It also writes NAME.preview.png and, until the run ends, NAME.checkpoint, from which the same
    call resumes. `footage` defaults to the bundled samples. `start_from` is the style that supplies
    the initial weights: "auto" is the nearest bundled style, and None is random weights.
    `first_stage` is a trained style of this painting; with it, only the temporal stage runs.
    """
    painting, output = Path(painting), Path(output)
    if output.suffix != ".onnx":
        raise OutputError(f"a style is an ONNX file; name it {output.stem or 'mine'}.onnx")
    preview, checkpoint = _get_preview_path(output), _get_checkpoint_path(output)
    dataset_paths = [Path(path) for path in footage] or [SAMPLES_DIRECTORY]
    if first_stage is not None:
        if start_from != "auto":
            raise OptionError("`first_stage` and `start_from` are both set; pass one of them")
        start_from, recipe = first_stage, replace(recipe, temporal_share=1)
    initial_style = None if start_from is None or start_from == "auto" else load_style(start_from)
    for path in (painting, *(path for path in dataset_paths if not path.exists())):
        check_input(path)
    inputs = [painting, *dataset_paths, *([initial_style.path] if initial_style else [])]
    inputs += [Path(vgg)] if vgg else []
    check_output(output, inputs=inputs, overwrite=overwrite)
    check_output(checkpoint, inputs=inputs, overwrite=True)
    check_output(preview, inputs=inputs, overwrite=overwrite or checkpoint.exists())

    with lock_output(output):
        return _run_training(
            painting,
            output,
            recipe=recipe,
            dataset_paths=dataset_paths,
            initial_style=initial_style,
            use_nearest_style=start_from == "auto",
            credit=credit,
            vgg=vgg,
            overwrite=overwrite,
            on_step=on_step,
            on_note=on_note,
        )


def _get_preview_path(output: Path) -> Path:
    return output.with_suffix(".preview.png")


def _get_checkpoint_path(output: Path) -> Path:
    return output.with_suffix(".checkpoint")


def _run_training(
    painting: Path,
    output: Path,
    *,
    recipe: Recipe,
    dataset_paths: list[Path],
    initial_style: Style | None,
    use_nearest_style: bool,
    credit: str | None,
    vgg: StrPath | None,
    overwrite: bool,
    on_step: Callable[[Step], None],
    on_note: Callable[[str], None],
) -> TrainResult:
    preview, checkpoint = _get_preview_path(output), _get_checkpoint_path(output)

    with guard_imports("train", purpose="training"):
        # torch imports onnxscript only at export, which would fail after training.
        import onnxscript  # noqa: F401
        import torch

        from steadybrush.export.style_writer import write_style
        from steadybrush.models.loading import read_weights
        from steadybrush.training.checkpoints import (
            load_checkpoint,
            restore_legacy_preset,
            save_checkpoint,
        )
        from steadybrush.training.dataset import Dataset
        from steadybrush.training.images import read_image
        from steadybrush.training.initialization import find_nearest_style
        from steadybrush.training.objective import Objective
        from steadybrush.training.preview import write_preview
        from steadybrush.training.trainer import Trainer
        from steadybrush.training.vgg import LossNetwork

    if checkpoint.exists():
        recipe = restore_legacy_preset(checkpoint, recipe, on_note=on_note)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    painting_image = read_image(painting, recipe.painting_side).to(device)
    dataset = Dataset(
        dataset_paths,
        recipe,
        device=device,
        on_note=on_note,
        excluded_paths=[output, preview, checkpoint],
    )
    loss_network = LossNetwork(
        Path(vgg) if vgg else None,
        device=device,
        average_pooling=recipe.pooling == "average",
        saturation=recipe.loss_saturation,
        allow_bfloat16=True,
    )
    objective = Objective(recipe, painting_image, dataset, loss_network)
    if use_nearest_style:
        initial_style = find_nearest_style(recipe.network, objective)
    torch.manual_seed(recipe.seed)
    architecture = ARCHITECTURES[recipe.network]
    network = architecture.create_network(recipe.padding).to(device)
    if initial_style:
        try:
            network.load_parent_weights(read_weights(initial_style))
        except StyleError as error:
            raise StyleError(
                f"{recipe.network} cannot start from {initial_style.name}, "
                f"which is {initial_style.network}; name a style with the same architecture"
            ) from error
    trainer = Trainer(network, recipe, from_scratch=initial_style is None)
    started_from = initial_style.name if initial_style else None
    settings = serialize_recipe(recipe) | {
        "painting": compute_file_digest(painting),
        "start_from": started_from,
    }
    input_digests = {
        "footage": compute_dataset_digest(dataset.loaded_files),
        "vgg": compute_file_digest(loss_network.weights_path),
        "start_from": compute_file_digest(initial_style.path) if initial_style else None,
    }
    if checkpoint.exists():
        load_checkpoint(checkpoint, trainer, settings, input_digests, on_note=on_note)
        on_note(f"resuming from step {trainer.step_count} of {checkpoint}")

    def save_progress() -> None:
        save_checkpoint(checkpoint, trainer, settings, input_digests)
        write_preview(preview, network, painting_image)

    next_save_time = 0.0
    for step in trainer.run(objective):
        if time.monotonic() >= next_save_time:
            save_progress()
            next_save_time = time.monotonic() + _CHECKPOINT_INTERVAL_SECONDS
        on_step(step)
    save_progress()

    rng = random.Random(recipe.seed)
    try:
        write_style(
            output,
            network,
            architecture,
            calibration_images=[
                dataset.sample_sequence(1, _CALIBRATION_CROP_SIZE, rng)
                for _ in range(_CALIBRATION_CROP_COUNT)
            ],
            credit=credit or painting.name,
            recipe=settings | {"stage_steps": trainer.stage_steps, "device": device.type},
            overwrite=overwrite,
        )
    except StyleError as error:
        raise TrainingError(
            f"{output} was not written ({error}); the weights are kept in {checkpoint}, "
            "so reinstall steadybrush and repeat the run"
        ) from error
    checkpoint.unlink(missing_ok=True)
    return TrainResult(
        output, preview, device.type, started_from, trainer.step_count, trainer.seconds
    )
