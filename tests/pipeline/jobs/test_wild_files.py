"""Real files. Skipped unless STEADYBRUSH_WILD names a directory of them with a SOURCES.tsv."""

import csv
import os
from pathlib import Path

import av
import pytest

from steadybrush import SteadybrushError, stylize

WILD_DIRECTORY = os.environ.get("STEADYBRUSH_WILD")
TSV_LINES = Path(WILD_DIRECTORY, "SOURCES.tsv").read_text().splitlines() if WILD_DIRECTORY else []


@pytest.mark.parametrize(
    "metadata", list(csv.DictReader(TSV_LINES, delimiter="\t")), ids=lambda row: row["file"]
)
def test_size_frame_count_and_audio(metadata, any_identity_style, tmp_path):
    source, output = Path(WILD_DIRECTORY, metadata["file"]), tmp_path / "out.mp4"
    if metadata["special"].startswith("audio file"):
        with pytest.raises(SteadybrushError, match="no video"):
            stylize(source, output, style=any_identity_style)
        return
    stylize(source, output, style=any_identity_style)
    with av.open(output) as container:
        video = container.streams.video[0]
        even_size = [
            length + length % 2 for length in map(int, metadata["displayed_size"].split("x"))
        ]
        assert [video.codec_context.width, video.codec_context.height] == even_size
        assert video.frames == int(metadata["frames"])
        assert len(container.streams.audio) == int(metadata["audio_streams"].split()[0])
