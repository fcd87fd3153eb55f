import json
import os
import resource
import signal
import subprocess
import sys
import time

import av
import onnx
import pytest
from PIL import Image
from support import media

from steadybrush import load_style
from steadybrush.common.samples import DEMO_CLIP
from steadybrush.styles.bundled import DEFAULT_STYLE

COMMAND = [sys.executable, "-m", "steadybrush"]


def read_tree(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


@pytest.fixture
def assert_refused(cli, tmp_path):
    """Check for one line with `expected_text` in it, exit code 1 and an unchanged directory."""

    def run_and_check(*arguments, expected_text):
        before = read_tree(tmp_path)
        exit_code, stdout, stderr = cli(*arguments)
        assert (exit_code, stdout, stderr.count("\n")) == (1, "", 1)
        assert expected_text in stderr
        assert read_tree(tmp_path) == before

    return run_and_check


def test_demo_writes_the_result_beside_the_original_with_audio(cli, tmp_path):
    assert cli("demo")[0] == 0
    with av.open(tmp_path / "steadybrush-demo.mp4") as demo, av.open(DEMO_CLIP) as sample:
        assert demo.streams.video[0].frames == sample.streams.video[0].frames
        assert demo.streams.audio[0].frames == sample.streams.audio[0].frames
        side_by_side, source = (next(container.decode(video=0)) for container in (demo, sample))
    side_by_side = side_by_side.to_ndarray(format="rgb24")
    source = source.to_ndarray(format="rgb24", src_colorspace="ITU709")
    assert media.compute_difference(side_by_side[:, :1280], source) < 6
    assert media.compute_difference(side_by_side[:, 1280:], source) > 20


def test_stylize_names_its_backend_and_prints_json(cli, clip, tmp_path):
    exit_code, stdout, stderr = cli("stylize", clip, "--json")
    result = json.loads(stdout)
    assert (exit_code, result["frames"], result["backend"]) == (0, 12, "openvino")
    assert f"{DEFAULT_STYLE} on openvino {result['precision']}" in stderr
    assert len(media.read_frames(tmp_path / f"clip-{DEFAULT_STYLE}.mp4")) == 12


def test_styles_lists_names_and_credits(cli):
    listed = {style["name"]: style["credit"] for style in json.loads(cli("styles", "--json")[1])}
    assert "van Gogh" in listed["starry-night"]
    assert [line.split()[0] for line in cli("styles")[1].splitlines()] == list(listed)


@pytest.mark.parametrize(
    ("name", "content", "expected_text"),
    [
        ("gone.mp4", None, "does not exist"),
        ("empty.mp4", b"", "is empty"),
        ("notes.mp4", b"not a video\n" * 500, "not a video"),
        ("notes.txt", b"not a video\n" * 500, "not a video"),
        ("notes.png", b"not an image\n" * 500, "check that it opens"),
        ("two\nlines.mp4", None, "does not exist"),
    ],
)
def test_bad_input(assert_refused, tmp_path, name, content, expected_text):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    assert_refused("stylize", name, "-o", "out.mp4", expected_text=expected_text)


@pytest.mark.parametrize(
    ("options", "expected_text"),
    [
        (["-s", "stary-night"], "did you mean starry-night?"),
        (["-s", "zzz"], "choose from"),
        (["--strength", "2"], "from 0 to 1"),
        (["--backend", "abacus"], "choose from auto, tensorrt"),
        (["--start", "99"], "no frames in that time range"),
        (["-o", "out.doc"], ".mp4"),
        (["-o", "out.png"], "%05d.png"),
        (["-o", "out.webm", "--codec", "prores"], "cannot hold prores"),
        (["-o", "clip.mp4/out.mp4"], "cannot write"),
    ],
)
def test_bad_options(assert_refused, clip, options, expected_text):
    assert_refused("stylize", clip, *options, expected_text=expected_text)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:400_000] + bytes([content[400_000] ^ 1]) + content[400_001:],
    ],
    ids=["empty", "truncated", "one bit"],
)
def test_damaged_style(assert_refused, clip, tmp_path, damage):
    (tmp_path / "bad.onnx").write_bytes(damage(load_style(DEFAULT_STYLE).path.read_bytes()))
    assert_refused("stylize", clip, "-s", "bad.onnx", expected_text="damaged")


def test_newer_style_format(assert_refused, clip, tmp_path):
    model = load_style(DEFAULT_STYLE).model
    onnx.helper.set_model_props(model, {"steadybrush": json.dumps({"format_version": 3})})
    onnx.save(model, tmp_path / "new.onnx")
    assert_refused("stylize", clip, "-s", "new.onnx", expected_text="upgrade steadybrush")


def test_missing_extras(assert_refused, clip, painting, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    assert_refused(
        "stylize", clip, "--backend", "onnxruntime", expected_text='pip install ".[onnxruntime]"'
    )
    assert_refused("train", painting, "-o", "mine.onnx", expected_text='pip install ".[train]"')


def test_an_input_is_never_overwritten(assert_refused, clip, tmp_path):
    (tmp_path / "soft.mp4").symlink_to(clip)
    os.link(clip, tmp_path / "hard.mp4")
    for name in ("clip.mp4", "soft.mp4", "hard.mp4", "missing/../clip.mp4"):
        assert_refused(
            "stylize", clip, "-o", name, "--overwrite", expected_text="never overwritten"
        )
    Image.new("RGB", (32, 32)).save(tmp_path / "001.png")
    assert_refused(
        "stylize", "001.png", "-o", "%03d.png", "--overwrite", expected_text="never overwritten"
    )


@pytest.mark.parametrize(
    ("output", "existing_name"), [("out.mp4", "out.mp4"), ("%02d.png", "07.png")]
)
def test_an_output_is_replaced_only_when_asked(
    cli, assert_refused, clip, identity_style, tmp_path, output, existing_name
):
    (tmp_path / existing_name).write_bytes(b"existing")
    assert_refused("stylize", clip, "-s", identity_style, "-o", output, expected_text="--overwrite")
    assert cli("stylize", clip, "-s", identity_style, "-o", output, "--overwrite")[0] == 0
    assert media.read_frames(tmp_path / existing_name)


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_job_leaves_no_output(tmp_path, signal_number):
    with subprocess.Popen([*COMMAND, "demo", "-o", "out.mp4"], cwd=tmp_path) as process:
        while process.poll() is None and not list(tmp_path.glob(".*/out.mp4")):
            time.sleep(0.02)
        process.send_signal(signal_number)
    assert process.returncode != 0
    assert not (tmp_path / "out.mp4").exists()
    assert signal_number == signal.SIGKILL or not list(tmp_path.iterdir())


def test_a_full_disk_keeps_the_old_output(tmp_path, identity_style):
    (tmp_path / "out.mp4").write_bytes(b"existing")
    process = subprocess.run(
        [*COMMAND, "stylize", DEMO_CLIP, "-s", identity_style, "-o", "out.mp4", "--overwrite"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
    )
    assert (process.returncode, process.stderr.count("\n")) == (1, 1)
    assert "cannot write" in process.stderr
    assert read_tree(tmp_path) == {tmp_path / "out.mp4": b"existing"}


def test_training_ends_on_its_result(tmp_path, painting, vgg):
    command = [*COMMAND, "train", painting, "-o", "mine.onnx", "--steps", "1", "--vgg", vgg]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert process.stderr.splitlines()[-1].startswith("mine.onnx: 1 step")


def test_stylize_imports_no_torch_and_disables_telemetry_first(clip):
    program = f"""
import os, sys
def audit_event(event, arguments):
    assert not event.startswith(("socket.connect", "socket.getaddrinfo")), event
    if event == "import" and arguments[0] in ("openvino", "onnxruntime"):
        variables = ("OPENVINO_TELEMETRY_OPTOUT", "ORT_DISABLE_TELEMETRY")
        print(arguments[0], *map(os.getenv, variables))
sys.addaudithook(audit_event)
import steadybrush
for backend in ("openvino", "onnxruntime"):
    steadybrush.stylize({str(clip)!r}, style=steadybrush.Stylizer(backend=backend), overwrite=True)
assert "torch" not in sys.modules
"""
    environment = {key: value for key, value in os.environ.items() if "TELEMETRY" not in key}
    stdout = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert set(stdout.splitlines()) == {"openvino 1 1", "onnxruntime 1 1"}
