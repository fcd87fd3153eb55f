"""Plot the metrics over time."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from steadybrush.evaluation.evaluator import METRIC_NAMES, Series


def write_plot(path: Path, series_by_label: dict[str, Series]) -> None:
    figure = Figure(figsize=(8, 9), layout="constrained")
    all_axes = figure.subplots(len(METRIC_NAMES), sharex=True)
    for axes, name in zip(all_axes, METRIC_NAMES, strict=True):
        for label, series in series_by_label.items():
            values = np.array(series[name])
            frame_indices = np.flatnonzero(np.isfinite(values))
            axes.plot(frame_indices, values[frame_indices], marker=".", label=label)
        axes.set_ylabel(name.replace("_", " "))
    all_axes[0].legend()
    all_axes[-1].set_xlabel("frame")
    figure.savefig(path, format="png")
