"""torch on CUDA, eager or compiled, for a model that has a torch implementation."""

from types import SimpleNamespace

from steadybrush.common.errors import BackendError
from steadybrush.common.optional_imports import guard_imports
from steadybrush.graph.portable import Precision
from steadybrush.graph.shapes import Shapes, read_signature, set_input_shapes
from steadybrush.pipeline.backends.base import Backend, Runner, Tensors
from steadybrush.pipeline.backends.cuda import Launch, select_device
from steadybrush.pipeline.backends.cuda_runner import Buffer, Buffers, CudaRunner
from steadybrush.pipeline.backends.spec import ModelSpec


class TorchCuda(Backend):
    name = "torch-cuda"
    modules = ("torch",)
    uses_gpu = True
    _compiles = False

    def __init__(self, device_index: int = 0) -> None:
        super().__init__(device_index)
        select_device(device_index)
        with guard_imports("train", purpose=f"the {self.name} backend"):
            import torch
        if not torch.cuda.is_available():
            raise BackendError(
                "this torch cannot use the GPU; install a CUDA build from pytorch.org"
            )

    def list_precisions(self, spec: ModelSpec) -> tuple[Precision, ...]:
        return ("fp16", "fp32") if spec.load_torch_function else ()

    def load(self, spec: ModelSpec, input_shapes: Shapes, precision: Precision) -> Runner[Tensors]:
        import torch

        assert spec.load_torch_function is not None
        device = torch.device("cuda", self.device_index)
        function = spec.load_torch_function(device, precision)
        if self._compiles:
            function = torch.compile(function, dynamic=False)

        def wrap_buffer(buffer: Buffer) -> torch.Tensor:
            interface = {
                "shape": buffer.shape,
                "typestr": buffer.dtype.str,
                "data": (buffer.address, False),
                "version": 2,
            }
            return torch.as_tensor(
                SimpleNamespace(__cuda_array_interface__=interface), device=device
            )

        def create_launch(inputs: Buffers, outputs: Buffers, stream: int) -> Launch:
            input_tensors = list(map(wrap_buffer, inputs.values()))
            output_tensors = list(map(wrap_buffer, outputs.values()))
            torch_stream, graph = torch.cuda.ExternalStream(stream, device), torch.cuda.CUDAGraph()

            @torch.no_grad()
            @torch.backends.cudnn.flags(enabled=True, benchmark=self._compiles, allow_tf32=False)
            def run_inference() -> None:
                for output, result in zip(output_tensors, function(*input_tensors), strict=True):
                    output.copy_(result)

            torch.cuda.synchronize(device)
            with torch.cuda.stream(torch_stream):
                run_inference()
            with torch.cuda.graph(graph, stream=torch_stream, capture_error_mode="thread_local"):
                run_inference()

            # The graph points at the weights, which `function` owns.
            def launch(_owner: object = function) -> None:
                with torch.cuda.stream(torch_stream):
                    graph.replay()

            return launch

        signature = read_signature(set_input_shapes(spec.build_model(), input_shapes))
        return CudaRunner(self.device_index, signature, spec.states, create_launch)


class TorchCompiled(TorchCuda):
    """Fuses and autotunes its kernels for each shape, which pays off only on a long stream."""

    name = "torch-compiled"
    by_name_only = _compiles = True
