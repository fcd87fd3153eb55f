"""Run training steps as CUDA graphs.

A step is thousands of small kernels, so without graphs the launch overhead dominates.
"""

from collections.abc import Callable, Hashable

import torch
from torch import Tensor

type Outputs = dict[str, Tensor]


class CudaGraphCache:
    def __init__(self) -> None:
        self._stream = torch.cuda.Stream()
        # A graph's outputs are read before the next graph runs, so all can use one memory pool.
        self._memory_pool = torch.cuda.graph_pool_handle()
        self._warmed_up_keys: set[Hashable] = set()
        self._graphs: dict[Hashable, tuple[torch.cuda.CUDAGraph, list[Tensor], Outputs]] = {}

    def run(self, key: Hashable, function: Callable[..., Outputs], *inputs: Tensor) -> Outputs:
        """Return `function(*inputs)`. The outputs are valid until the next call.

        For a given `key`, `function` must always launch the same kernels and must not transfer
        data to or from the host. It may generate random numbers on the GPU.
        """
        if key not in self._warmed_up_keys:
            self._warmed_up_keys.add(key)
            return self._warm_up(function, *inputs)
        if key not in self._graphs:
            graph, static_inputs = torch.cuda.CUDAGraph(), [tensor.clone() for tensor in inputs]
            with torch.cuda.graph(graph, self._memory_pool, self._stream, "thread_local"):
                self._graphs[key] = graph, static_inputs, function(*static_inputs)
        graph, static_inputs, outputs = self._graphs[key]
        for static_input, value in zip(static_inputs, inputs, strict=True):
            static_input.copy_(value)
        graph.replay()
        return outputs

    def _warm_up(self, function: Callable[..., Outputs], *inputs: Tensor) -> Outputs:
        """Run eagerly: the lazy initialization of libraries and optimizers cannot be captured."""
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            outputs = function(*inputs)
        torch.cuda.synchronize()
        return outputs
