import os
import signal

import onnx
import pytest
from PIL import Image
from support import media

from steadybrush.cli import main
from steadybrush.graph import nv12
from steadybrush.pipeline.backends import BACKENDS, is_installed
from steadybrush.pipeline.backends.cuda import count_gpus
from steadybrush.styles.file import serialize_style

# Some tests import the runtimes before steadybrush has disabled their telemetry.
os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", ORT_DISABLE_TELEMETRY="1")
# Tests run in parallel, and torch's idle threads would spin against each other.
os.environ["OMP_NUM_THREADS"] = "1"
# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

FRAME_TYPE = "uint8[1, height, width, 3]"


def pytest_runtest_setup(item):
    if not item.get_closest_marker("gpu"):
        return
    if not count_gpus():
        (pytest.fail if os.environ.get("STEADYBRUSH_REQUIRE_GPU") else pytest.skip)("no NVIDIA GPU")
    name = item.callspec.params.get("backend") if hasattr(item, "callspec") else None
    if name and not is_installed(BACKENDS[name]):
        pytest.skip(f"{name} is not installed")
    if name == "onnxruntime-cuda" and pytest.importorskip("onnxruntime").get_device() == "CPU":
        pytest.skip("onnxruntime-gpu is not installed")


@pytest.fixture(scope="session", autouse=True)
def _isolate_user_directories(tmp_path_factory):
    os.environ["STEADYBRUSH_STATE"] = str(tmp_path_factory.mktemp("state"))
    os.environ.pop("STEADYBRUSH_TOKEN", None)
    os.environ["STEADYBRUSH_CACHE"] = str(tmp_path_factory.mktemp("cache"))


def _write_style(path, graph):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 18]> {graph}')
    path.write_bytes(serialize_style(model, network="test", credit="", recipe={}, int8_ranges={}))
    return path


@pytest.fixture(scope="session")
def identity_style(tmp_path_factory):
    """Returns its input, so that a test sees only the pipeline's effect on a frame."""
    graph = f"plain ({FRAME_TYPE} frame) => ({FRAME_TYPE} painted) {{ painted = Identity(frame) }}"
    return _write_style(tmp_path_factory.mktemp("styles") / "plain.onnx", graph)


@pytest.fixture(scope="session")
def identity_nv12_style(tmp_path_factory):
    """An identity style with the NV12 input and output of a compact style."""
    graph = f"""plain ({FRAME_TYPE} frame) => ({FRAME_TYPE} painted) {{ painted = Identity(frame)
        {nv12.INPUT_NAME} = Identity(frame)
        {nv12.OUTPUT_NAME} = Identity({nv12.INPUT_NAME}) }}"""
    return _write_style(tmp_path_factory.mktemp("styles") / "plain.onnx", graph)


@pytest.fixture(params=["identity_style", "identity_nv12_style"], ids=["rgb", "nv12"])
def any_identity_style(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def counting_style(tmp_path_factory):
    """Returns its previous output, one level brighter."""
    graph = f"""counting ({FRAME_TYPE} frame, {FRAME_TYPE} last)
        => ({FRAME_TYPE} painted, {FRAME_TYPE} next)
        <uint8 one = {{1}}> {{ painted = Add(last, one) next = Identity(painted) }}"""
    return _write_style(tmp_path_factory.mktemp("styles") / "counting.onnx", graph)


@pytest.fixture(scope="session")
def vgg(tmp_path_factory):
    """VGG-16 with seeded random weights: the tests download nothing."""
    import torch
    from safetensors.torch import save_file

    from steadybrush.training.vgg import create_vgg_layers

    torch.manual_seed(0)
    weights = {
        f"features.{name}": tensor for name, tensor in create_vgg_layers().state_dict().items()
    }
    for tensor in weights.values():
        if tensor.ndim == 4:
            torch.nn.init.kaiming_normal_(tensor)
    path = tmp_path_factory.mktemp("vgg") / "vgg.safetensors"
    save_file(weights, path)
    return path


@pytest.fixture
def clip(tmp_path):
    return media.write_clip(tmp_path / "clip.mp4", audio_codecs=["aac"])


@pytest.fixture
def painting(tmp_path):
    Image.fromarray(media.create_scene(200, 200, seed=5)).save(tmp_path / "painting.png")
    return tmp_path / "painting.png"


@pytest.fixture
def cli(capfd, monkeypatch, tmp_path):
    """Run a command in `tmp_path`; return its exit code, standard output and standard error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run_command(*arguments):
        monkeypatch.setattr("sys.argv", ["steadybrush", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return (exit_info.value.code, *capfd.readouterr())

    return run_command
