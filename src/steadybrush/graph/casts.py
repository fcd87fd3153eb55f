"""Insert Cast nodes into an onnx-ir graph."""

import onnx_ir as ir


def create_cast(value: ir.Value, dtype: ir.DataType, *, name: str) -> ir.Node:
    """Return a node, not yet in a graph, that casts `value` to an output called `name`."""
    return ir.node("Cast", [value], {"to": int(dtype)}, outputs=[ir.Value(name=name)])


def insert_cast_after(value: ir.Value, dtype: ir.DataType, *, suffix: str) -> ir.Value:
    """Cast a node's output to `dtype` for all its consumers, and return the cast's output.

    The cast's output takes over the name of `value`, which gets `suffix` appended. A graph
    output therefore keeps its name, type and shape.
    """
    producer, name = value.producer(), str(value.name)
    assert producer is not None
    result = ir.Value(name=name, type=value.type, shape=value.shape)
    value.replace_all_uses_with(result, replace_graph_outputs=True)
    value.name = name + suffix
    producer.append(ir.node("Cast", [value], {"to": int(dtype)}, outputs=[result]))
    return result
