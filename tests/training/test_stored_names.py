from dataclasses import dataclass, fields

import pytest

from steadybrush import Recipe
from steadybrush.training.stored_names import RECIPE_STORED_NAMES, serialize_recipe


def test_every_recipe_field_is_stored():
    stored = serialize_recipe(Recipe(scene_colour=0.5))
    assert len(stored) == len(fields(Recipe))
    assert stored["scene_colour"] == 0.5


def test_field_without_stored_name_is_an_error():
    @dataclass(frozen=True)
    class ExtendedRecipe(Recipe):
        new_weight: float = 1

    with pytest.raises(KeyError, match="new_weight"):
        serialize_recipe(ExtendedRecipe())


def test_stored_name_without_field_is_an_error(monkeypatch):
    monkeypatch.setitem(RECIPE_STORED_NAMES, "old_weight", "old_weight")
    with pytest.raises(KeyError, match="old_weight"):
        serialize_recipe(Recipe())
