import shutil
from pathlib import Path

import numpy as np
import pytest
import rerun_paper
from paper_rerun.curves import Curve, build_curves, compute_difference_interval, interpolate_flicker
from paper_rerun.experiment import load_experiment
from paper_rerun.results import read_results
from support import media

EXPERIMENT_DIRECTORY = Path(__file__).parents[2] / "experiments" / "paper"
SMALL_EXPERIMENT = """
painting = "painting.png"
photos = ["painting.png"]
training_clips = ["clip.mp4"]
test_clips = ["test.mp4"]
first_stage = { steps = 1 }
[groups.sweep]
recipe = { steps = 2, window = 48, painting_side = 192 }
variants = [{ temporal_loss = "none" }, { temporal_loss = "p-fdb", temporal_weight = [1, 4] }]
"""


def create_record(loss, weight, distance, flicker):
    clips = {"clip": {"style_distance": distance, "flicker": flicker}}
    fields = {"group": "sweep", "network": "sfn", "temporal_loss": loss, "temporal_weight": weight}
    return fields | {"clips": clips}


@pytest.mark.parametrize(("increase", "expected"), [(0, 0.8), (0.05, 0.7), (0.15, 0.55), (1, 0.5)])
def test_flicker_is_interpolated_and_not_extrapolated(increase, expected):
    points = np.array([[0.2, 0.8], [0.3, 0.6], [0.4, 0.5]])
    assert interpolate_flicker(points, increase) == pytest.approx(expected)


def test_curve_starts_at_the_baseline_and_averages_seeds():
    records = [("ofb", 9, 0.4, 0.5), ("ofb", 2, 0.3, 0.6), ("ofb", 2, 0.2, 0.8), ("none", 4, 0, 1)]
    results = {str(index): create_record(*record) for index, record in enumerate(records)}
    curve = build_curves(results, "sweep", "sfn")["ofb"]
    assert curve.weights == [0, 2, 9]
    np.testing.assert_allclose(curve.values[:, 0], [[0, 1], [0.25, 0.7], [0.4, 0.5]])
    assert build_curves(results, "sweep", "rnn") == {}


def test_interval_pairs_the_clips():
    values = np.random.default_rng(0).random((1, 8, 2))
    first, second = Curve([0], values), Curve([0], values + np.array([0, 0.01]))
    np.testing.assert_allclose(compute_difference_interval(first, second, 0), [-0.01, -0.01])


def test_committed_results_match_the_committed_experiment():
    experiment = load_experiment(EXPERIMENT_DIRECTORY / "experiment.toml", Path())
    recipes = {run.name: run.recipe for run in experiment.runs}
    results = read_results(EXPERIMENT_DIRECTORY / "results.json")
    assert results.keys() - recipes.keys() == {"source", "first-stage"}
    for name in results.keys() & recipes.keys():
        record, recipe = results[name], recipes[name]
        assert (record["steps"], record["window"]) == (recipe.steps, recipe.window)
        assert list(record["clips"]) == [path.stem for path in experiment.test_clips]


def test_training_on_a_test_clip_is_refused(tmp_path):
    (tmp_path / "experiment.toml").write_text(SMALL_EXPERIMENT.replace("test.mp4", "clip.mp4"))
    with pytest.raises(ValueError, match=r"both list clip\.mp4"):
        load_experiment(tmp_path / "experiment.toml", Path())


def test_second_call_adds_only_the_missing_runs(painting, clip, vgg, tmp_path, monkeypatch, capsys):
    media.write_clip(tmp_path / "test.mp4", media.create_pan(24, 64, 64))
    (tmp_path / "experiment.toml").write_text(SMALL_EXPERIMENT)
    shutil.copy(EXPERIMENT_DIRECTORY / "first-stage.onnx", tmp_path)
    # The default sizes take most of the test's time.
    monkeypatch.setattr("steadybrush.evaluation.evaluator._PAINTING_SIZES", (64,))
    for pattern, expected in [
        ("*none*", ["source", "first-stage", "sweep_sfn_none_seed0"]),
        ("*[e1]_seed0", ["sweep_sfn_p-fdb_weight1_seed0"]),
    ]:
        arguments = [tmp_path, "--data", tmp_path, "--vgg", vgg, "--only", pattern]
        monkeypatch.setattr("sys.argv", ["rerun_paper.py", *map(str, arguments)])
        rerun_paper.main()
        assert capsys.readouterr().out.splitlines() == [f"measured {name}" for name in expected]
    assert len(read_results(tmp_path / "results.json")) == 4
    assert "| sfn | 0.05 | p-fdb, none |" in (tmp_path / "runs" / "results.md").read_text()
    assert (tmp_path / "runs" / "results.png").exists()
