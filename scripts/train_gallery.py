"""Retrain the bundled styles. A finished style is skipped, and an interrupted one resumes.

python scripts/train_gallery.py --paintings DIR --photos DIR --clips DIR --output DIR [NAME ...]

Name `mosaic` for the comparison with the peer; its image must then be among the paintings.
"""

import argparse
from dataclasses import dataclass, replace
from pathlib import Path

from steadybrush import Recipe, train

# Openly licensed clips only. The others in the same collection are held out for evaluation.
TRAINING_CLIPS = (
    "bunny_720p",
    "bunny_meadow_720p",
    "coffee_720p",
    "cups_720p",
    "flower_540p",
    "friday_480p",
    "tears_of_steel_1920x800",
    "webcam_dark_480p",
)
CREDITS = {
    "starry-night": "Vincent van Gogh, The Starry Night, 1889",
    "udnie": "Francis Picabia, Udnie, 1913",
    "composition-vii": "Wassily Kandinsky, Composition VII, 1913",
    "great-wave": "Katsushika Hokusai, The Great Wave off Kanagawa, c. 1831",
    "water-lilies": "Claude Monet, Water Lilies, c. 1916-1919",
    "delaunay-portrait": "Robert Delaunay, Portrait of Jean Metzinger, 1906",
    "scream": "Edvard Munch, The Scream, 1910",
    "wheat-field": "Vincent van Gogh, Wheat Field with Cypresses, 1889",
}


@dataclass(frozen=True)
class GalleryEntry:
    painting: str
    start_from: str | None
    recipe: Recipe


STARRY = Recipe(
    steps=4000, temporal_share=0.05, painting_side=680, painting_gain=1.11, crispness=0.7,
    palette_weight=50, contour_weight=4, calm_weight=5, shift_weight=200, grid_weight=140,
    range_weight=2500,
)  # fmt: skip
UDNIE = Recipe(
    steps=5000, temporal_share=0.03, window=224, painting_gain=1.05, crispness=1.3, boldness=1.25,
    scene_colour=0.5, loss_saturation=0.5, content_weight=4, style_weight=58,
    style_layer_weights=(2.5, 1.5, 2), palette_weight=12, gamut_weight=3, colour_weight=26,
    stain_weight=1500, edge_weight=70, contour_weight=0, brightness_weight=6, calm_weight=170,
    shift_weight=650, grid_weight=0,
)  # fmt: skip
SFN = replace(
    STARRY, network="sfn", window=128, style_weight=70, style_layer_weights=(1, 1, 4),
    calm_weight=12, shift_weight=900, grid_weight=200,
)  # fmt: skip
STYLES = {
    "starry-night": ("base-strokes", STARRY),
    "udnie": ("base-shapes", UDNIE),
    "composition-vii": ("base-shapes", Recipe(
        steps=4000, temporal_share=0.04, painting_side=520, crispness=1, stain_weight=100,
        contour_weight=1.5, calm_weight=20, edge_weight=70,
    )),
    "great-wave": ("starry-night", Recipe(
        steps=1600, temporal_share=0.07, crispness=1, boldness=1.1, content_weight=3,
        style_weight=90, style_layer_weights=(2, 1.5, 2), stain_weight=100, colour_weight=8,
        contour_weight=6, calm_weight=20, grid_weight=60,
    )),
    "water-lilies": ("starry-night", Recipe(
        steps=3000, temporal_share=0.04, painting_side=640, painting_gain=1.1, clarity=1,
        boldness=1.3, scene_colour=0.25, content_weight=2, style_weight=65, palette_weight=40,
        gamut_weight=12, brightness_weight=10, colour_weight=18, stain_weight=100, edge_weight=70,
        calm_weight=3, grid_weight=350, shift_weight=220,
    )),
    "delaunay-portrait": ("composition-vii", Recipe(
        steps=4000, temporal_share=0.03, painting_side=520, painting_gain=1.05, stain_weight=100,
        contour_weight=1, calm_weight=12,
    )),
    "scream": ("base-strokes", Recipe(
        steps=4000, temporal_share=0.03, painting_gain=1.08, crispness=1.6, boldness=1.4,
        scene_colour=0.25, loss_saturation=0.75, content_weight=5, style_weight=56,
        palette_weight=50, stain_weight=600, edge_weight=130, contour_weight=5, calm_weight=5,
    )),
    "wheat-field": ("base-strokes", Recipe(
        steps=2700, temporal_share=0.05, painting_side=640, painting_gain=1.05, stain_weight=200,
        calm_weight=4,
    )),
    "mosaic": ("delaunay-portrait", Recipe(
        steps=6000, temporal_share=0.02, painting_side=440, crispness=1, boldness=1.1,
        content_weight=2.6, style_weight=120, style_layer_weights=(1, 1, 2, 4), palette_weight=25,
        gamut_weight=0, brightness_weight=2, colour_weight=3, stain_weight=30, edge_weight=35,
        contour_weight=1.5, calm_weight=0, grid_weight=30, shift_weight=170,
    )),
}  # fmt: skip
# A base style is a long run from random weights that initializes other styles. It is not bundled.
GALLERY = {
    "base-strokes": GalleryEntry(
        "starry-night", None, replace(STARRY, steps=8000, temporal_loss="none")
    ),
    "base-shapes": GalleryEntry("udnie", None, replace(UDNIE, steps=8000, temporal_loss="none")),
    "base-sfn": GalleryEntry("starry-night", None, replace(SFN, steps=2500, temporal_loss="none")),
    **{name: GalleryEntry(name, *fields) for name, fields in STYLES.items()},
    "starry-night-sfn": GalleryEntry(
        "starry-night",
        "base-sfn",
        replace(SFN, steps=1000, temporal_share=0.15, temporal_weight=2.5),
    ),
    "starry-night-rnn": GalleryEntry(
        "starry-night",
        "starry-night-sfn",
        replace(
            SFN, network="rnn", steps=250, temporal_share=1, temporal_weight=3, muon_rate=0.003
        ),
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[name for name in GALLERY if name != "mosaic"])
    for directory_option in ("paintings", "photos", "clips", "output"):
        parser.add_argument(f"--{directory_option}", type=Path, required=True)
    parser.add_argument("--steps", type=int, help="a smoke test: this many steps for every style")
    arguments = parser.parse_args()
    footage = [arguments.photos, *(arguments.clips / f"{name}.mp4" for name in TRAINING_CLIPS)]

    def train_style(name: str) -> Path:
        entry, output = GALLERY[name], arguments.output / f"{name}.onnx"
        if not output.exists():
            result = train(
                arguments.paintings / f"{entry.painting}.jpg",
                output,
                recipe=replace(entry.recipe, steps=arguments.steps or entry.recipe.steps),
                footage=footage,
                start_from=entry.start_from and train_style(entry.start_from),
                credit=CREDITS.get(entry.painting),
                on_step=lambda step: print(step, flush=True) if step.count % 100 == 0 else None,
                on_note=print,
            )
            print(result, flush=True)
        return output

    for name in arguments.names:
        train_style(name)


if __name__ == "__main__":
    main()
