"""The inputs and outputs that every style and export has."""

import numpy as np
import onnx

from steadybrush.graph.shapes import read_signature
from steadybrush.graph.validation import UnsafeModelError

# The largest size that `export_style` accepts.
_MAX_FIXED_PIXELS = 8192 * 8192


def validate_signature(model: onnx.ModelProto) -> None:
    """Require one output for each input, and that all are uint8 frames of one size."""
    signature = read_signature(model)
    types = {*signature.inputs.values(), *signature.outputs.values()}
    if len(types) == 1 and len(signature.inputs) == len(signature.outputs):
        (frame_type,) = types
        match frame_type.shape if frame_type.dtype == np.uint8 else None:
            case (1, "height", "width", 3):
                return
            case (1, int(height), int(width), 3) if width * height <= _MAX_FIXED_PIXELS:
                return
    raise UnsafeModelError(
        "does not take and return uint8 frames of shape (1, height, width, 3), "
        f"of at most {_MAX_FIXED_PIXELS // 10**6} megapixels"
    )
