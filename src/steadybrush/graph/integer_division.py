"""Make integer division independent of a runtime's rounding.

On Arm, OpenVINO's integer Div rounds to nearest, so a height of 720 would pad to 736.
"""

from typing import TYPE_CHECKING

import onnx

from steadybrush.graph.prune import edit_graph

if TYPE_CHECKING:
    import onnx_ir as ir


def make_divisions_exact(model: onnx.ModelProto) -> onnx.ModelProto:
    """Subtract the remainder from each integer dividend, so that no quotient needs rounding."""
    return edit_graph(onnx.shape_inference.infer_shapes(model), _subtract_remainders)


def _subtract_remainders(graph: ir.Graph) -> None:
    import onnx_ir as ir

    for node in list(graph.all_nodes()):
        dtypes = [value.dtype for value in node.inputs if value and value.dtype]
        if node.op_type != "Div" or not any(dtype.is_integer() for dtype in dtypes):
            continue
        name = node.outputs[0].name
        remainder, multiple = ir.Value(name=f"{name}.remainder"), ir.Value(name=f"{name}.multiple")
        # With fmod=1, the remainder has the dividend's sign, which matches truncation.
        node.prepend(ir.node("Mod", node.inputs, {"fmod": 1}, outputs=[remainder]))
        node.prepend(ir.node("Sub", [node.inputs[0], remainder], outputs=[multiple]))
        node.replace_input_with(0, multiple)
