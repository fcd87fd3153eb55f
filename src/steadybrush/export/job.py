"""Write a style as a file for another program, and verify it before it is published."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

from steadybrush.common.errors import OptionError, OutputError, StyleError
from steadybrush.common.files import StrPath, check_output, write_atomically
from steadybrush.graph.integer_division import make_divisions_exact
from steadybrush.graph.portable import Precision, convert_model
from steadybrush.graph.shapes import read_signature, set_input_shapes
from steadybrush.pipeline.backends.cuda import count_gpus, select_device
from steadybrush.pipeline.backends.tensorrt_library import TensorRtLibrary
from steadybrush.pipeline.backends.verification import (
    TEST_SIZE,
    TOLERANCE_LEVELS,
    find_cpu_backend,
    measure_difference,
)
from steadybrush.pipeline.media.frame import Size, check_size
from steadybrush.styles.file import (
    ENGINE_SUFFIXES,
    Style,
    create_engine_style,
    load_style,
    serialize_style,
)

Format = Literal["onnx", "tensorrt"]
_DEFAULT_ENGINE_SIZE = (1280, 720)


@dataclass(frozen=True)
class ExportResult:
    output: Path
    format: Format
    precision: Precision
    size: Size | None
    difference_levels: float
    """The mean difference from the style's fp32 output, on the worst test frame."""
    checked: str
    """What was run to measure that."""


def export_style(
    style: StrPath | Style,
    output: StrPath,
    *,
    format: Format | None = None,
    size: Size | None = None,
    precision: Precision | None = None,
    overwrite: bool = False,
) -> ExportResult:
    """Write an ONNX model or a TensorRT engine. `size` is a width and a height.

    ONNX defaults to fp32 and any size, and an engine to fp16 and 1280×720.
    """
    source, output = load_style(style), Path(output)
    format = format or ("tensorrt" if output.suffix.lower() in ENGINE_SUFFIXES else "onnx")
    is_engine = format == "tensorrt"
    precision = precision or ("fp16" if is_engine else "fp32")
    size = size or (_DEFAULT_ENGINE_SIZE if is_engine else None)
    _check_options(source, output, format, size, precision)
    check_output(output, inputs=[source.path], overwrite=overwrite)
    library = TensorRtLibrary() if is_engine else None
    if library and library.needs_gpu_to_build:
        select_device(0)

    model = convert_model(source.model, precision, source.int8_ranges)
    if not is_engine:
        model = make_divisions_exact(model)
    if size:
        frame_shape = (1, size[1], size[0], 3)
        model = set_input_shapes(model, dict.fromkeys(read_signature(model).inputs, frame_shape))
    recipe = source.recipe | {"exported": precision}
    content = serialize_style(
        model, network=source.network, credit=source.credit, recipe=recipe, int8_ranges={}
    )
    with write_atomically(output, overwrite=overwrite) as temporary_path:
        temporary_path.write_bytes(library.build_engine(model) if library else content)
        backend = find_cpu_backend(replace(source, model=model))
        checked = f"the model, on {backend}"
        if not library:
            exported = load_style(temporary_path)
        elif count_gpus():
            exported, checked, backend = (
                create_engine_style(temporary_path),
                "the engine",
                "tensorrt",
            )
        else:
            exported = replace(source, model=model, int8_ranges={})
            checked = f"the engine's model, on {backend}; with no GPU, the engine has not run"
        levels = measure_difference(source, exported, size or TEST_SIZE, backend=backend)
        if not levels <= TOLERANCE_LEVELS[precision]:
            raise StyleError(
                f"{source.name} in {precision} differs from the style by {levels:.1f} levels, "
                "so nothing was written; use a higher `precision`"
            )
    return ExportResult(output, format, precision, size, levels, checked)


def _check_options(
    style: Style, output: Path, format: str, size: Size | None, precision: str
) -> None:
    for parameter, value, choices in (
        ("format", format, Format),
        ("precision", precision, Precision),
    ):
        if value not in get_args(choices):
            raise OptionError(
                f"`{parameter}` is {value!r}; choose from {', '.join(get_args(choices))}"
            )
    if style.is_exported:
        raise StyleError(f"{style.path} is already an export; export the style that it came from")
    if precision == "int8" and not style.int8_ranges:
        raise OptionError(
            f"{style.name} has no int8 ranges; use `precision='fp16'` or `precision='fp32'`"
        )
    if size:
        if min(size) < 1:
            raise OptionError(
                f"`size` is {size[0]}×{size[1]}; give a width and height of 1 or more"
            )
        check_size(*size, name="`size`")
    if (output.suffix.lower() in ENGINE_SUFFIXES) != (format == "tensorrt"):
        suffix = ENGINE_SUFFIXES[0] if format == "tensorrt" else ".onnx"
        raise OutputError(
            f"{output} does not match `format={format!r}`; name it {output.stem}{suffix}"
        )
