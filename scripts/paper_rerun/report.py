"""Write results.md and results.png."""

from collections.abc import Iterable, Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from paper_rerun.curves import Curve, build_curves, compute_difference_interval, interpolate_flicker
from paper_rerun.results import SOURCE_NAME, Results

_CURVE_GROUP = "sweep"
_METRIC_NAMES = ("style_distance", "flicker", "structure", "occlusion", "border")
_DISTANCE_INCREASES = (0.02, 0.05)
_COLORS = {"p-fdb": "tab:blue", "f-fdb": "tab:purple", "c-fdb": "tab:orange", "ofb": "tab:green"}

type CurvesByNetwork = dict[str, dict[str, Curve]]


def write_report(results: Results, directory: Path) -> None:
    curves_by_network = {
        network: curves
        for network in ("sfn", "rnn")
        if (curves := build_curves(results, _CURVE_GROUP, network))
    }
    run_table = format_table(("run", *_METRIC_NAMES, "cpu_seconds_per_step"), format_runs(results))
    comparison_table = format_table(
        ("network", "style distance increase", "losses", "flicker", "95% interval of difference"),
        format_comparisons(curves_by_network),
    )
    (directory / "results.md").write_text(f"{run_table}\n{comparison_table}", encoding="utf-8")
    if curves_by_network:
        source_flicker = np.mean(
            [clip["flicker"] for clip in results[SOURCE_NAME]["clips"].values()]
        )
        plot_curves(curves_by_network, float(source_flicker), directory / "results.png")


def format_table(header: tuple[str, ...], rows: Iterable[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def format_runs(results: Results) -> Iterator[list[str]]:
    for name, record in results.items():
        clips = list(record["clips"].values())
        values = [
            np.mean([clip[metric] for clip in clips]) if metric in clips[0] else None
            for metric in _METRIC_NAMES
        ]
        values.append(record.get("cpu_seconds_per_step"))
        yield [name, *("" if value is None else f"{value:.3f}" for value in values)]


def format_comparisons(curves_by_network: CurvesByNetwork) -> Iterator[list[str]]:
    for network, curves in curves_by_network.items():
        baseline = Curve([0], next(iter(curves.values())).values[:1])
        for increase in _DISTANCE_INCREASES:
            for losses in combinations([*curves, "none"], 2):
                first, second = (curves.get(loss, baseline) for loss in losses)
                low, high = compute_difference_interval(first, second, increase)
                flickers = [
                    f"{interpolate_flicker(curve.values.mean(1), increase):.3f}"
                    for curve in (first, second)
                ]
                cells = [", ".join(losses), ", ".join(flickers), f"{low:+.3f} to {high:+.3f}"]
                yield [network, str(increase), *cells]


def plot_curves(curves_by_network: CurvesByNetwork, source_flicker: float, path: Path) -> None:
    figure = Figure((5 * len(curves_by_network), 4.2), layout="constrained")
    (axes_row,) = figure.subplots(1, len(curves_by_network), sharey=True, squeeze=False)
    for axes, (network, curves) in zip(axes_row, curves_by_network.items(), strict=True):
        for loss, curve in curves.items():
            points, color = curve.values.mean(1), _COLORS[loss]
            axes.plot(*points.T, marker="o", color=color, label=loss.upper())
            for weight, point in zip(curve.weights[1:], points[1:], strict=True):
                axes.annotate(
                    f"{weight:g}", point, (4, 4), textcoords="offset points", color=color, size=8
                )
        axes.plot(*points[0], "ks", label="No temporal loss")
        axes.axhline(source_flicker, color="gray", linestyle=":", label="Source video")
        axes.set(title=network.upper(), xlabel="Style distance")
        axes.margins(0.08)
    axes_row[0].set_ylabel("Flicker")
    axes_row[0].legend(fontsize=8)
    figure.savefig(path, dpi=100)
