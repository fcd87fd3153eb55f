"""Parametrization over the backends."""

from importlib.util import find_spec

import pytest

from steadybrush.pipeline.backends import BACKENDS
from steadybrush.pipeline.backends.cuda import count_gpus

CPU_BACKENDS = [name for name, backend in BACKENDS.items() if not backend.uses_gpu]
every_backend = pytest.mark.parametrize(
    "backend",
    [
        pytest.param(name, marks=[pytest.mark.gpu] * backend.uses_gpu)
        for name, backend in BACKENDS.items()
    ],
)
every_cpu_backend = pytest.mark.parametrize("backend", CPU_BACKENDS)
requires_no_gpu = pytest.mark.skipif(count_gpus() > 0, reason="this machine has a GPU")
requires_tensorrt_rtx = pytest.mark.skipif(
    not find_spec("tensorrt_rtx"), reason="TensorRT-RTX is not installed"
)
