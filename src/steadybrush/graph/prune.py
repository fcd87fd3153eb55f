"""Dead code elimination, alone or around another edit."""

import copy
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import onnx

if TYPE_CHECKING:
    import onnx_ir as ir


def prune_graph(model: onnx.ModelProto) -> onnx.ModelProto:
    """Return `model` without the nodes and initializers on which no output depends."""
    model = copy.deepcopy(model)
    graph = model.graph
    used_names = {output.name for output in graph.output}
    for index in reversed(range(len(graph.node))):
        if used_names.intersection(graph.node[index].output):
            used_names.update(_iterate_input_names(graph.node[index]))
        else:
            del graph.node[index]
    # An initializer that is also listed as an input must remain as its default value.
    used_names.update(tensor.name for tensor in graph.input)
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in used_names:
            del graph.initializer[index]
    return model


def _iterate_input_names(node: onnx.NodeProto) -> Iterator[str]:
    """Yield the names that `node` reads, including those that its subgraphs read."""
    yield from node.input
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield from (output.name for output in attribute.g.output)
            for inner_node in attribute.g.node:
                yield from _iterate_input_names(inner_node)


def edit_graph(model: onnx.ModelProto, *edits: Callable[[ir.Graph], None]) -> onnx.ModelProto:
    """Apply onnx-ir `edits` to a copy of `model` in order, and prune it before and after each."""
    import onnx_ir as ir
    from onnx_ir.passes.common import RemoveUnusedNodesPass

    edited, remove_unused_nodes = ir.from_proto(model), RemoveUnusedNodesPass()
    remove_unused_nodes(edited)
    for edit in edits:
        edit(edited.graph)
        remove_unused_nodes(edited)
    result = ir.to_proto(edited)
    # An edit can invalidate the types and shapes of intermediate values. Runtimes infer them.
    result.graph.ClearField("value_info")
    return result
