"""Pure ONNX transforms: shapes, fp16, int8 and NV12.

Each takes a `ModelProto`, leaves it unchanged and returns a new one. Importing onnx-ir and
converting a model to it takes about 0.3 s, so only the transforms for GPUs and exports use it,
and they import it inside their functions.
"""
