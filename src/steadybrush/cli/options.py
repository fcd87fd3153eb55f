"""Options that several commands share."""

import re
from pathlib import Path
from typing import Annotated

from typer import Option

from steadybrush.common.errors import OptionError

_LOOK = "Look"
StyleName = Annotated[
    str, Option("--style", "-s", help="A bundled style's name, a style file or an engine.")
]
Strength = Annotated[
    float, Option(help="From 0, the source, to 1, fully stylized.", rich_help_panel=_LOOK)
]
KeepColors = Annotated[
    bool, Option("--keep-colors", help="Keep the source's colors.", rich_help_panel=_LOOK)
]
BrushSize = Annotated[
    float, Option(help="Scale the strokes, from 0.5 to 4.", rich_help_panel=_LOOK)
]
MaskFile = Annotated[
    Path | None,
    Option(help="An image or a video that is white where to stylize.", rich_help_panel=_LOOK),
]
SideBySide = Annotated[
    bool, Option("--side-by-side", help="Put the source on the left.", rich_help_panel=_LOOK)
]
MaxSize = Annotated[
    int | None, Option(help="Shrink the longer side to this many pixels.", rich_help_panel=_LOOK)
]
Start = Annotated[float, Option(help="Begin at this many seconds into a file.")]
End = Annotated[float | None, Option(help="Stop at this many seconds.")]

Codec = Annotated[
    str | None, Option(help="h264, vp9, prores, gif or webp.", show_default="by suffix")
]
Crf = Annotated[int | None, Option(help="Video quality, from 1 (best) to 51.")]
BackendName = Annotated[
    str,
    Option(
        help="auto, openvino, onnxruntime, onnxruntime-cuda, tensorrt, torch-cuda, torch-compiled."
    ),
]
PrecisionName = Annotated[str, Option(help="auto, int8, fp16 or fp32.")]

_PAGE = "Page"
Host = Annotated[str, Option(help="The address to serve on.", rich_help_panel=_PAGE)]
Port = Annotated[
    int, Option(help="The port to serve on; 0 takes any free one.", rich_help_panel=_PAGE)
]
Token = Annotated[
    str | None,
    Option(
        help="A secret that viewers need.",
        envvar="STEADYBRUSH_TOKEN",
        show_default="a stored one; a new one beyond loopback",
        rich_help_panel=_PAGE,
    ),
]
NoBrowser = Annotated[
    bool, Option("--no-browser", help="Do not open the page.", rich_help_panel=_PAGE)
]

Overwrite = Annotated[bool, Option("--overwrite", help="Replace an existing output.")]
AsJson = Annotated[bool, Option("--json", help="Print the result to standard output as JSON.")]
VggFile = Annotated[Path | None, Option(help="VGG-16 weights (safetensors), to skip the download.")]


def parse_size(text: str, *, option: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([0-9]{1,6})[xX×]([0-9]{1,6})", text)):
        raise OptionError(f"{option} is {text!r}; give a width and a height, such as 1280x720")
    return int(match[1]), int(match[2])
