"""Convert a model to an `openvino.Model`, with every workaround that OpenVINO needs."""

from typing import Any

from steadybrush.graph.integer_division import make_divisions_exact
from steadybrush.graph.portable import Precision
from steadybrush.graph.shapes import Shapes
from steadybrush.pipeline.backends.openvino.operations import lower_operations
from steadybrush.pipeline.backends.openvino.planar import flatten_concatenations, rewrite_as_planes
from steadybrush.pipeline.backends.openvino.quantization import (
    concatenate_as_bytes,
    preserve_norm_epsilon,
)
from steadybrush.pipeline.backends.openvino.rewrites import rewrite_fixed_size
from steadybrush.pipeline.backends.spec import ModelSpec


def convert_to_openvino(
    core: Any, spec: ModelSpec, input_shapes: Shapes | None, precision: Precision, *, is_x86: bool
) -> tuple[Any, list[str]]:
    """Return the model and its output names. With `input_shapes=None`, shapes stay dynamic."""
    model = spec.build_model(precision, inline=lower_operations)
    if precision == "int8":
        model = preserve_norm_epsilon(concatenate_as_bytes(model))
    if not is_x86:
        model = make_divisions_exact(model)
    network = core.read_model(model.SerializeToString())
    if input_shapes:
        network.reshape({name: list(shape) for name, shape in input_shapes.items()})
    # Only the compact network gains from it, and its format-1 graphs are already planar.
    if spec.model.functions and input_shapes:
        rewrite_as_planes(network)
    elif spec.model.functions:
        flatten_concatenations(network)
    if input_shapes and is_x86:
        rewrite_fixed_size(network)
    return network, [output.name for output in model.graph.output]
