"""The keys under which checkpoints and style files store a `Recipe`.

The keys are part of both file formats, so they are not derived from Python attribute names.
"""

from dataclasses import asdict
from typing import Any

from steadybrush.common.stored_names import rename_keys
from steadybrush.training.recipe import Recipe

# Field name: stored name.
RECIPE_STORED_NAMES = {
    "steps": "steps",
    "minutes": "minutes",
    "seed": "seed",
    "network": "network",
    "padding": "padding",
    "temporal_loss": "temporal_loss",
    "interval": "interval",
    "painting_side": "painting_side",
    "painting_gain": "painting_gain",
    "crispness": "crispness",
    "batch": "batch",
    "temporal_batch": "temporal_batch",
    "window": "window",
    "augment": "augment",
    "clarity": "clarity",
    "boldness": "boldness",
    "scene_colour": "scene_colour",
    "loss_saturation": "loss_saturation",
    "pooling": "pooling",
    "content_layer": "content_layer",
    "content_weight": "content_weight",
    "style_weight": "style_weight",
    "style_layer_weights": "style_layer_weights",
    "palette_weight": "palette_weight",
    "gamut_weight": "gamut_weight",
    "brightness_weight": "brightness_weight",
    "colour_weight": "colour_weight",
    "stain_weight": "stain_weight",
    "edge_weight": "edge_weight",
    "contour_weight": "contour_weight",
    "calm_weight": "calm_weight",
    "grid_weight": "grid_weight",
    "range_weight": "range_weight",
    "shift_weight": "shift_weight",
    "temporal_weight": "temporal_weight",
    "temporal_share": "temporal_share",
    "muon_rate": "muon_rate",
    "adam_rate": "adam_rate",
    "temporal_rate": "temporal_rate",
}


def serialize_recipe(recipe: Recipe) -> dict[str, Any]:
    """Return the fields of `recipe` under their stored names."""
    return rename_keys(asdict(recipe), RECIPE_STORED_NAMES)
