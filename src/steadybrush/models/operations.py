"""Named operations: functions that keep their name in a style file.

Each is written in plain torch and stored as an ONNX local function. A backend may replace the body
with a faster equivalent, so the name, signature and result are part of the file format.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import torch
from torch import Tensor

from steadybrush.graph.functions import DOMAIN, DOMAIN_VERSION

OPERATIONS: dict[str, Callable[..., Any]] = {}
"""The plain implementation of each operation, by its stored name."""


def named_operation[Function: Callable[..., Any]](name: str) -> Callable[[Function], Function]:
    """Decorate a function of tensors so that tracing records one node of type `name` for it."""

    def decorate(function: Function) -> Function:
        OPERATIONS[name] = function

        @wraps(function)
        def call(*inputs: Tensor) -> Any:
            result = function(*inputs)
            if not torch.onnx.is_in_onnx_export():
                return result
            outputs = result if isinstance(result, tuple) else (result,)
            traced = torch.onnx.ops.symbolic_multi_out(
                f"{DOMAIN}::{name}",
                inputs,
                dtypes=[output.dtype for output in outputs],
                shapes=[output.shape for output in outputs],
                version=DOMAIN_VERSION,
            )
            return tuple(traced) if isinstance(result, tuple) else traced[0]

        return cast(Function, call)

    return decorate
