"""Trace a network into an ONNX graph that has the stored names and accepts any frame size."""

import copy
import logging
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from steadybrush.graph.functions import DOMAIN, DOMAIN_VERSION
from steadybrush.graph.opset import IR_VERSION, OPSET
from steadybrush.models.architectures import Architecture
from steadybrush.models.base import StyleNetwork
from steadybrush.models.operations import OPERATIONS
from steadybrush.models.stored_names import FP16_SUFFIX, GRAPH_PREFIX

_EXAMPLE_SHAPE = (1, 150, 210, 3)
_MAX_FP32_ELEMENTS = 4096

type _Example = tuple[Tensor, list[int]]
"""An input for tracing, and its dynamic axes."""


class _Callable(nn.Module):
    """The exporter traces only `forward`, and prefixes the names of `owner`'s tensors."""

    def __init__(self, function: Callable[..., Any], owner: nn.Module | None = None) -> None:
        super().__init__()
        self.function, self.owner = function, owner

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(*inputs)


def trace_graph(network: StyleNetwork, architecture: Architecture) -> onnx.ModelProto:
    """Return the model of `network`, with random weights."""
    # The exporter merges equal initializers and drops zero biases.
    network, generator = copy.deepcopy(network).eval(), torch.Generator().manual_seed(0)
    for parameter in network.parameters():
        parameter.data.normal_(generator=generator)
    input_names = architecture.input_names
    model, calls = _export(
        _Callable(network.infer, network),
        [(torch.zeros(_EXAMPLE_SHAPE, dtype=torch.uint8), [1, 2]) for _ in input_names],
        input_names=input_names,
        output_names=[*architecture.output_names, *network.intermediate_names],
    )
    graph = model.graph
    del graph.output[len(architecture.output_names) :]
    for value in (*graph.input, *graph.output):
        value.type.tensor_type.shape.dim[1].dim_param = "height"
        value.type.tensor_type.shape.dim[2].dim_param = "width"
    _rename_initializers(graph, network)
    _store_in_fp16(graph)
    model.functions.extend(_trace_functions(calls))
    return model


def _export(
    module: nn.Module, examples: Sequence[_Example], **names: Any
) -> tuple[onnx.ModelProto, dict[str, list[_Example]]]:
    """Return the model, and example inputs for each named operation that it calls."""
    shapes = tuple(dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for _, axes in examples)
    # The exporter warns about its own internals.
    for logger_name in ("torch.onnx", "onnxscript"):
        logging.getLogger(logger_name).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module.eval(),
            tuple(tensor for tensor, _ in examples),
            dynamic_shapes=(shapes,),
            opset_version=OPSET,
            verbose=False,
            **names,
        )
    assert program is not None
    assert program.exported_program is not None
    model: onnx.ModelProto = program.model_proto
    model.ir_version = IR_VERSION
    graph = model.graph
    # The exporter's metadata holds stack traces, with paths of the machine that traced.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
    graph.ClearField("value_info")
    calls = {
        node.args[1]: [_create_example(source.meta["val"]) for source in node.args[0]]
        for node in program.exported_program.graph.nodes
        if node.target is torch.ops.onnx_symbolic._symbolic_multi_out.default
    }
    return model, calls


def _create_example(traced: Tensor) -> _Example:
    axes = [axis for axis, size in enumerate(traced.shape) if isinstance(size, torch.SymInt)]
    shape = [size.node.hint if isinstance(size, torch.SymInt) else size for size in traced.shape]
    return torch.zeros(shape, dtype=traced.dtype), axes


def _trace_functions(calls: dict[str, list[_Example]]) -> Iterator[onnx.FunctionProto]:
    pending, traced = dict(calls), set()
    while pending:
        name, examples = pending.popitem()
        model, nested_calls = _export(_Callable(OPERATIONS[name]), examples)
        traced.add(name)
        pending |= {key: value for key, value in nested_calls.items() if key not in traced}
        graph = model.graph
        constants = [
            helper.make_node("Constant", [], [tensor.name], value=tensor)
            for tensor in graph.initializer
        ]
        yield helper.make_function(
            DOMAIN,
            name,
            [value.name for value in graph.input],
            [value.name for value in graph.output],
            [*constants, *graph.node],
            [helper.make_opsetid("", OPSET), helper.make_opsetid(DOMAIN, DOMAIN_VERSION)],
        )


def _rename_initializers(graph: onnx.GraphProto, network: StyleNetwork) -> None:
    """Use the stored names, and number the other constants so that no attribute name remains."""
    stored_names = network.stored_names
    paths = stored_names.rename_parameters({path: path for path, _ in network.named_parameters()})
    paths |= {stored_name: path for path, stored_name in stored_names.buffers.items()}
    names = {tensor.name: f"constant_{index}" for index, tensor in enumerate(graph.initializer)}
    names |= {f"owner.{path}": GRAPH_PREFIX + stored_name for stored_name, path in paths.items()}
    for tensor in graph.initializer:
        tensor.name = names[tensor.name]
    for node in graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]


def _store_in_fp16(graph: onnx.GraphProto) -> None:
    """Halve the size of the large initializers. Runtimes fold the casts when they load them."""
    for tensor in graph.initializer:
        if (
            tensor.data_type == onnx.TensorProto.FLOAT
            and math.prod(tensor.dims) > _MAX_FP32_ELEMENTS
        ):
            name, values = tensor.name, numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(values, name + FP16_SUFFIX))
            cast = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)
