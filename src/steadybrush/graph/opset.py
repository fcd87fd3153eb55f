"""The newest opset and IR version that ONNX Runtime, OpenVINO and TensorRT all load."""

OPSET, IR_VERSION = 18, 10
