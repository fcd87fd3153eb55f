"""export and doctor."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import steadybrush
from steadybrush.cli import options
from steadybrush.cli.console import escape_control_characters, print_json, print_message
from steadybrush.cli.flags import translate_parameters


def export(
    style: Annotated[str, Argument(help="A bundled style's name, or a style file.")],
    output: Annotated[Path, Option("--output", "-o", help="NAME.onnx or NAME.engine.")],
    format: Annotated[Literal["onnx", "tensorrt"] | None, Option(show_default="by suffix")] = None,
    size: Annotated[
        str | None,
        Option(help="WIDTHxHEIGHT.", show_default="any for ONNX, 1280x720 for an engine"),
    ] = None,
    precision: Annotated[
        Literal["fp32", "fp16", "int8"] | None,
        Option(show_default="fp32 for ONNX, fp16 for an engine"),
    ] = None,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
) -> None:
    """Write a style as an ONNX model or a TensorRT engine, for your own program."""
    result = steadybrush.export_style(
        style,
        output,
        format=format,
        size=None if size is None else options.parse_size(size, option="--size"),
        precision=precision,
        overwrite=overwrite,
    )
    size_text = "×".join(map(str, result.size)) if result.size else "any size"
    print_message(
        f"{result.output}: {result.precision}, {size_text}; within {result.difference_levels:.1f} "
        f"levels of the style (checked {result.checked})"
    )
    if as_json:
        print_json(asdict(result))


def doctor(as_json: options.AsJson = False) -> None:
    """Try each backend and list the cameras, with a remedy for what does not work."""
    checks = steadybrush.diagnose()
    if as_json:
        print_json([asdict(check) for check in checks])
        return
    for check in checks:
        print(
            f"{check.name:18}{'yes' if check.works else 'no':5}"
            f"{escape_control_characters(translate_parameters(check.detail))}",
            flush=True,
        )
