"""Rerun the paper's comparisons. Finished runs are skipped, and an interrupted one resumes.

python scripts/rerun_paper.py experiments/paper --data DIRECTORY [--only PATTERN ...]

The experiment directory holds experiment.toml. The script adds first-stage.onnx, results.json,
and runs/ with the second-stage styles, results.md and results.png.
"""

import argparse
import statistics
import time
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path
from typing import Any

from paper_rerun.experiment import Experiment, Run, load_experiment
from paper_rerun.metrics import EvaluationClip, measure_style
from paper_rerun.report import write_report
from paper_rerun.results import FIRST_STAGE_NAME, SOURCE_NAME, read_results, write_results

from steadybrush import train
from steadybrush.evaluation.evaluator import Evaluator

_RECORDED_FIELDS = (
    "network",
    "temporal_loss",
    "temporal_weight",
    "interval",
    "padding",
    "seed",
    "steps",
    "window",
)


def train_second_stage(
    experiment: Experiment, run: Run, output: Path, *, first_stage: Path, vgg: Path | None
) -> dict[str, Any]:
    """Return the run's record for results.json, without its metrics."""
    timestamps: list[float] = []
    result = train(
        experiment.painting,
        output,
        recipe=run.recipe,
        footage=experiment.training_clips,
        first_stage=first_stage,
        vgg=vgg,
        overwrite=True,
        on_step=lambda _: timestamps.append(time.process_time()),
        on_note=print,
    )
    durations = [end - start for start, end in pairwise(timestamps)]
    return {
        "group": run.group,
        **{field: getattr(run.recipe, field) for field in _RECORDED_FIELDS},
        "device": result.device,
        "cpu_seconds_per_step": statistics.median(durations) if durations else None,
    }


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("directory", type=Path, help="the directory of experiment.toml")
    parser.add_argument("--data", type=Path, required=True, help="the root of the file's paths")
    parser.add_argument("--only", nargs="+", default=["*"], help="glob patterns of run names")
    parser.add_argument("--vgg", type=Path, help="a local copy of VGG-16")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    directory, vgg = arguments.directory, arguments.vgg
    experiment = load_experiment(directory / "experiment.toml", arguments.data)
    results_path, runs_directory = directory / "results.json", directory / "runs"
    runs_directory.mkdir(exist_ok=True)
    clips = [EvaluationClip(path) for path in experiment.test_clips]
    evaluator = Evaluator(experiment.painting, vgg)
    results = read_results(results_path)

    def save_record(name: str, record: dict[str, Any]) -> None:
        results[name] = record
        write_results(results_path, results)
        print(f"measured {name}", flush=True)

    first_stage = directory / f"{FIRST_STAGE_NAME}.onnx"
    if not first_stage.exists():
        train(
            experiment.painting,
            first_stage,
            recipe=experiment.first_stage,
            footage=experiment.photos,
            start_from=None,
            vgg=vgg,
            on_note=print,
        )
    if SOURCE_NAME not in results:
        metrics = {
            clip.name: clip.measure_outputs(clip.measured_frames, evaluator) for clip in clips
        }
        save_record(SOURCE_NAME, {"clips": metrics})
    if FIRST_STAGE_NAME not in results:
        save_record(FIRST_STAGE_NAME, {"clips": measure_style(first_stage, clips, evaluator)})
    for run in experiment.runs:
        if run.name not in results and any(fnmatchcase(run.name, glob) for glob in arguments.only):
            output = runs_directory / f"{run.name}.onnx"
            record = train_second_stage(experiment, run, output, first_stage=first_stage, vgg=vgg)
            save_record(run.name, record | {"clips": measure_style(output, clips, evaluator)})
    write_report(results, runs_directory)


if __name__ == "__main__":
    main()
