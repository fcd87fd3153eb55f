"""Signatures and static shapes."""

import numpy as np
from support.graphs import create_accumulator_spec

from steadybrush.graph.shapes import TensorType, read_signature, set_input_shapes


def test_output_shapes_follow_from_dimension_names_or_from_inference():
    model = create_accumulator_spec().model
    shapes = {"gain": (), "image": (1, 2, 3, 5), "total": (1, 2)}
    signature = read_signature(set_input_shapes(model, shapes))
    assert {name: tensor.shape for name, tensor in signature.inputs.items()} == shapes
    assert signature.outputs["mask"] == TensorType(np.dtype(np.uint8), (1, 2, 3, 5))
    assert signature.outputs["rounded_total"] == TensorType(np.dtype(np.int32), (2,))
    assert read_signature(model).outputs["mask"].shape == (1, 2, "rows", "columns")
