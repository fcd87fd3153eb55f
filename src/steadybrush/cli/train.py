"""train."""

import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import steadybrush
from steadybrush.cli import options
from steadybrush.cli.console import open_progress_bar, print_json, print_message
from steadybrush.models.architectures import Network, Padding
from steadybrush.training.recipe import Preset, Recipe, TemporalLoss
from steadybrush.training.steps import Step

_LOG_INTERVAL_SECONDS = 30


def train(
    painting: Annotated[Path, Argument(help="An image of the painting.", readable=False)],
    output: Annotated[Path, Option("--output", "-o", help="The style file to write, NAME.onnx.")],
    footage: Annotated[
        list[Path] | None,
        Option(
            help="Videos, photos or directories to train on; repeatable.", show_default="bundled"
        ),
    ] = None,
    minutes: Annotated[float | None, Option(help="Train this long.", show_default="5")] = None,
    steps: Annotated[int | None, Option(help="Train this many steps instead.")] = None,
    seed: Annotated[int, Option(help="On the CPU, this and --steps fix the result.")] = 0,
    preset: Annotated[
        Preset, Option(help="paper is the schedule and loss of the paper.")
    ] = "default",
    start_from: Annotated[
        str | None, Option(help="A style to start from, or none.", show_default="the nearest")
    ] = None,
    first_stage: Annotated[
        str | None, Option(help="A style of this painting, to give the temporal stage alone.")
    ] = None,
    network: Annotated[
        Network | None,
        Option(help="fast is not recurrent; sfn and rnn are the paper's.", show_default="fast-rnn"),
    ] = None,
    padding: Annotated[
        Padding | None, Option(help="For sfn and rnn.", show_default="interpolation")
    ] = None,
    temporal_loss: Annotated[TemporalLoss, Option(help="The last stage's loss.")] = "c-fdb",
    interval: Annotated[int, Option(help="Frames between the two of a pair.")] = 1,
    painting_size: Annotated[
        int | None,
        Option(
            help="The painting's short side in pixels; more gives larger strokes.",
            show_default=str(Recipe.painting_side),
        ),
    ] = None,
    style_weight: Annotated[
        float | None,
        Option(help="More painting, less scene.", show_default=str(Recipe.style_weight)),
    ] = None,
    credit: Annotated[str | None, Option(help="Painter and title, to store in the style.")] = None,
    vgg: options.VggFile = None,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
) -> None:
    """Train a style from a painting. Run it again to resume."""
    recipe_fields: dict[str, Any] = {
        "steps": steps,
        "minutes": minutes,
        "seed": seed,
        "network": network,
        "padding": padding,
        "temporal_loss": temporal_loss,
        "interval": interval,
        "painting_side": painting_size,
        "style_weight": style_weight,
        "temporal_share": 1 if first_stage else None,
    }
    recipe_fields = {name: value for name, value in recipe_fields.items() if value is not None}
    recipe = Recipe.paper(**recipe_fields) if preset == "paper" else Recipe(**recipe_fields)
    if start_from is None:
        start_from = "none" if preset == "paper" and not first_stage else "auto"
    next_log_time = 0.0
    with open_progress_bar() as update_progress:

        def report_step(step: Step) -> None:
            nonlocal next_log_time
            label = f"{step.stage} step {step.count}, loss {sum(step.terms.values()):.1f}"
            update_progress(label, step.share_done, 1)
            if not sys.stderr.isatty() and time.monotonic() >= next_log_time:
                print_message(f"{step.share_done:.0%}: {label}")
                next_log_time = time.monotonic() + _LOG_INTERVAL_SECONDS

        result = steadybrush.train(
            painting,
            output,
            recipe=recipe,
            footage=footage or (),
            start_from=None if start_from == "none" else start_from,
            first_stage=first_stage,
            credit=credit,
            vgg=vgg,
            overwrite=overwrite,
            on_step=report_step,
            on_note=print_message,
        )
    print_message(
        f"{result.output}: {result.steps} steps in {result.seconds / 60:.1f} min on "
        f"{result.device}, from {result.started_from or 'random weights'}; see {result.preview}"
    )
    if as_json:
        print_json(asdict(result))
