"""Paths of the bundled sample media. NOTICE has their credits."""

from pathlib import Path

SAMPLES_DIRECTORY = Path(__file__).parent.parent / "sample_media"
DEMO_CLIP = SAMPLES_DIRECTORY / "bunny.mp4"
