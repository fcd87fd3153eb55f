"""Identify a style in the manifest."""

import hashlib

from steadybrush.styles.bundled import BUNDLED_DIRECTORY
from steadybrush.styles.file import Style

# Format-1 records identify these bundled styles by the SHA-256 of their files in that release.
_FORMAT_1_IDS = {
    "composition-vii": "fb799df66916efc433e653dfe3c77b08e6010d72c383f597356722b2337250ae",
    "delaunay-portrait": "003d1df3b54fd1cd6dcd6155c9055d413d4949928e86422cdb3421f2a38b0d21",
    "great-wave": "cf71ad0b19132949c4763565a3469e4edd7e492b39d0ec93ea91167e72920f2e",
    "scream": "bd286eb7ddf4b06dfe205b8233f3e19bff4431a95c2532f012570cc00f46da78",
    "starry-night-rnn": "d0d25ea46e3a487de19ad797fbac49a0bb0a6d487451da4d2d9cd59ec9c43577",
    "starry-night-sfn": "6108d6f0c35cc852b14caf262f12237a6db274b1fa009349b56fafbdb343bd8c",
    "starry-night": "17630d8b63be719ab13fee91cb19fea1b7f03ce9fc179327e8fbad8573851ff5",
    "udnie": "f6099901f2c5c3ed5951e397209dd4cfa1a90ff5d5c9af4e664f5bbf3c4d698e",
    "water-lilies": "602678ed26c84f529b6b193c0e4229ffd6e36ee591606c2d5eeed26ee4e4144a",
    "wheat-field": "9b30a47997b38ac8214403e740aa51469b1cfa17b74d94894f5977a875530bde",
}


def compute_style_id(style: Style) -> str:
    """A bundled style keeps its ID across releases, so an upgrade leaves outputs up to date."""
    if style.path.parent == BUNDLED_DIRECTORY:
        return _FORMAT_1_IDS.get(style.name, style.name)
    return hashlib.sha256(style.path.read_bytes()).hexdigest()
