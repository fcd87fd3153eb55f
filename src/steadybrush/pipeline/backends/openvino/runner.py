"""Run a compiled OpenVINO model without copying its inputs or outputs."""

import threading
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steadybrush.graph.shapes import Shapes
from steadybrush.pipeline.backends.base import HostRunner, Runner, Tensors

# OpenVINO's bindings deadlock if two threads initialize their static tables at once.
_FIRST_RUN_LOCK = threading.Lock()


@dataclass(frozen=True)
class CompiledModel:
    model: Any
    output_names: list[str]
    """As in the ONNX graph. OpenVINO merges the names of tensors that have the same value."""


def create_runner(
    compiled: CompiledModel, input_shapes: Shapes, states: Mapping[str, str]
) -> Runner[Tensors]:
    from openvino import Tensor

    request = compiled.model.create_infer_request()
    locks = iter([_FIRST_RUN_LOCK])
    # OpenVINO resizes an empty tensor to the shape of a dynamic output.
    output_types = {
        name: (
            output.element_type,
            output.shape if output.partial_shape.is_static else [0] * len(output.partial_shape),
        )
        for name, output in zip(compiled.output_names, compiled.model.outputs, strict=True)
    }

    def run(inputs: Tensors) -> dict[str, NDArray[Any]]:
        with next(locks, nullcontext()):
            # The model writes into new tensors: a copy afterward would use only one core.
            outputs = {name: Tensor(*output_type) for name, output_type in output_types.items()}
            for index, output in enumerate(outputs.values()):
                request.set_output_tensor(index, output)
            request.infer(inputs, share_inputs=True, share_outputs=True)
            return {name: output.data for name, output in outputs.items()}

    zero_states = {
        name: np.zeros(input_shapes[name], compiled.model.input(name).element_type.to_dtype())
        for name in states
    }
    return HostRunner(run, zero_states, states)
