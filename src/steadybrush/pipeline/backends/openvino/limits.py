"""Apply the tensor size limits to the shapes that OpenVINO infers for a given input size."""

import math
from typing import Any

from steadybrush.graph.limits import check_tensor_sizes
from steadybrush.graph.shapes import Shapes


def check_network_sizes(network: Any, input_shapes: Shapes) -> None:
    """Unlike ONNX's, OpenVINO's inference resolves shapes that are computed from other shapes."""
    if network.is_dynamic():
        network = network.clone()
        network.reshape({name: list(shape) for name, shape in input_shapes.items()})
    byte_counts = (
        math.prod(output.shape) * output.element_type.size
        for node in network.get_ops()
        for output in node.outputs()
        if output.partial_shape.is_static
    )
    check_tensor_sizes(byte_counts, max(map(math.prod, input_shapes.values())))
