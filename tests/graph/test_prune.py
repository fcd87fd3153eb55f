"""Dead code elimination."""

import subprocess
import sys

from support.graphs import parse_model

from steadybrush.graph.prune import prune_graph


def test_dead_code_is_removed_and_values_that_a_subgraph_reads_are_kept():
    model = parse_model("""g (float[1] x, bool condition) => (float[1] y)
        <float[1] unused = {1}, float[1] offset = {2}> {
            dead = Add(x, unused)
            negated = Neg(x)
            y = If <then_branch = a () => (float[1] z) { z = Add(negated, offset) },
                    else_branch = b () => (float[1] w) { w = Abs(x) }> (condition)
        }""")
    graph = prune_graph(model).graph
    assert [node.op_type for node in graph.node] == ["Neg", "If"]
    assert [tensor.name for tensor in graph.initializer] == ["offset"]


def test_cpu_start_does_not_import_onnx_ir():
    script = """
import sys
from steadybrush import load_style
from steadybrush.pipeline.backends.loader import StyleLoader
StyleLoader(load_style("udnie"), "onnxruntime", "int8").load((32, 32), nv12=True)
print("onnx_ir" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
