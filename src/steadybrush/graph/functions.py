"""ONNX local functions, in which a style file stores its named operations."""

import onnx
from onnx import inliner

DOMAIN, DOMAIN_VERSION = "steadybrush", 1


def inline_functions(model: onnx.ModelProto) -> onnx.ModelProto:
    """Return a model of standard operators only, which the other transforms require."""
    if not model.functions:
        return model
    model = inliner.inline_local_functions(model)
    opsets = [opset for opset in model.opset_import if opset.domain != DOMAIN]
    model.ClearField("opset_import")
    model.opset_import.extend(opsets)
    return model
