"""Parse experiment.toml: the data, the first stage, and the groups of second-stage runs."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from steadybrush import Recipe

type Fields = dict[str, Any]
"""Keyword arguments of `Recipe.paper`."""


@dataclass(frozen=True)
class Run:
    group: str
    recipe: Recipe

    @property
    def name(self) -> str:
        """The key in results.json, and the stem of the style file."""
        recipe = self.recipe
        parts = [self.group, recipe.network, recipe.temporal_loss]
        if recipe.temporal_loss != "none":
            parts.append(f"weight{recipe.temporal_weight:g}")
        if recipe.interval != 1:
            parts.append(f"interval{recipe.interval}")
        if recipe.padding:
            parts.append(recipe.padding)
        return "_".join([*parts, f"seed{recipe.seed}"])


@dataclass(frozen=True)
class Experiment:
    painting: Path
    photos: list[Path]
    training_clips: list[Path]
    test_clips: list[Path]
    first_stage: Recipe
    runs: list[Run]


def load_experiment(path: Path, data_directory: Path) -> Experiment:
    """Paths in the file are relative to `data_directory`."""
    config = tomllib.loads(path.read_text(encoding="utf-8"))
    photos, training_clips, test_clips = (
        [data_directory / name for name in config[key]]
        for key in ("photos", "training_clips", "test_clips")
    )
    if overlap := set(training_clips) & set(test_clips):
        raise ValueError(f"{path}: training_clips and test_clips both list {min(overlap)}")
    # Without temporal_rate, the learning rate decays from adam_rate.
    common_fields: Fields = {"temporal_rate": None}
    runs = [
        Run(group, Recipe.paper(**fields))
        for group, table in config["groups"].items()
        for variant in table["variants"]
        for fields in expand_grid(common_fields | table["recipe"] | variant)
    ]
    if len({run.name for run in runs}) < len(runs):
        raise ValueError(f"{path}: two runs have the same name; move one to another group")
    return Experiment(
        painting=data_directory / config["painting"],
        photos=photos,
        training_clips=training_clips,
        test_clips=test_clips,
        first_stage=Recipe.paper(**common_fields | config["first_stage"], temporal_loss="none"),
        runs=runs,
    )


def expand_grid(fields: Fields) -> Iterator[Fields]:
    """Yield every combination of the values that are lists."""
    axes = [value if isinstance(value, list) else [value] for value in fields.values()]
    for values in product(*axes):
        yield dict(zip(fields, values, strict=True))
