"""A rerun skips the outputs that the released `stylize_many` recorded."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import pytest

from steadybrush import Encoding, Excerpt, Look, stylize_many

DATA = Path(__file__).parent / "data"
STYLE_PATH = DATA / "styles" / "fast.onnx"
INPUT_MTIMES_SECONDS = {"clip.mp4": 1_700_000_000, "mask.png": 1_700_000_100}
LOOK = {"strength": 0.75, "keep_colors": True, "brush_size": 2.0}
EXCERPT = {"start_seconds": 0.04, "end_seconds": 0.12, "max_side": 48, "frame_rate": 30.0}
ENCODING = {"codec": "h264", "crf": 30}
OPTIONS = {
    "default": {},
    "custom": {
        "look": Look(**LOOK),
        "excerpt": Excerpt(**EXCERPT),
        "encoding": Encoding(**ENCODING),
        "mask": "mask.png",
        "side_by_side": True,
        "precision": "fp32",
    },
    # The digest is of repr(), in which 2 and 2.0 differ.
    "integers": {
        "look": Look(strength=1, brush_size=2),
        "excerpt": Excerpt(start_seconds=0, end_seconds=1, frame_rate=30),
    },
}
CHANGED_OPTIONS = {
    "strength": {"look": Look(**LOOK | {"strength": 0.5})},
    "keep_colors": {"look": Look(**LOOK | {"keep_colors": False})},
    "brush_size": {"look": Look(**LOOK | {"brush_size": 2.01})},
    "start_seconds": {"excerpt": Excerpt(**EXCERPT | {"start_seconds": 0.0})},
    "end_seconds": {"excerpt": Excerpt(**EXCERPT | {"end_seconds": None})},
    "max_side": {"excerpt": Excerpt(**EXCERPT | {"max_side": 49})},
    "frame_rate": {"excerpt": Excerpt(**EXCERPT | {"frame_rate": 25.0})},
    "codec": {"encoding": Encoding(**ENCODING | {"codec": None})},
    "crf": {"encoding": Encoding(**ENCODING | {"crf": 31})},
    "mask": {"mask": None},
    "side_by_side": {"side_by_side": False},
    "precision": {"precision": "int8"},
    "style": {"style": DATA / "styles" / "fast-rnn.onnx"},
}


def copy_inputs():
    for name, mtime_seconds in INPUT_MTIMES_SECONDS.items():
        shutil.copy(DATA / "batch" / name, name)
        os.utime(name, (mtime_seconds, mtime_seconds))


def restore_batch(case):
    """Recreate a finished batch in the working directory. Git stores no modification times."""
    copy_inputs()
    shutil.copytree(DATA / "batch" / case, "output")
    (record_path,) = Path("output/.steadybrush").iterdir()
    (entry,) = json.loads(record_path.read_text())
    # The only field that depends on the directory. `settings` stays as released.
    entry["input"] = hashlib.sha256(bytes(Path("clip.mp4").resolve())).hexdigest()
    record_path.write_text(json.dumps([entry]))
    _, mtime_ns = map(int, entry["output_stamp"].split())
    os.utime("output/clip.mp4", ns=(mtime_ns, mtime_ns))


def run_batch(options):
    """Return the numbers of stylized and skipped inputs."""
    result = stylize_many(["clip.mp4"], "output", **{"style": STYLE_PATH, **options})
    assert result.failed == []
    return len(result.painted), len(result.skipped)


def assert_needs_overwrite(options):
    content = Path("output/clip.mp4").read_bytes()
    result = stylize_many(["clip.mp4"], "output", **{"style": STYLE_PATH, **options})
    assert (result.painted, result.skipped) == ([], [])
    assert "other settings" in result.failed[0].error
    assert Path("output/clip.mp4").read_bytes() == content
    assert run_batch(options | {"overwrite": True}) == (1, 0)


@pytest.fixture(autouse=True)
def _change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("case", OPTIONS)
def test_same_options_are_skipped(case):
    restore_batch(case)
    assert run_batch(OPTIONS[case]) == (0, 1)


@pytest.mark.parametrize(
    ("case", "flags"),
    [
        ("default", ""),
        (
            "custom",
            "--strength 0.75 --keep-colors --brush-size 2 --start 0.04 --end 0.12 --max-size 48 "
            "--fps 30 --codec h264 --crf 30 --mask mask.png --side-by-side --precision fp32",
        ),
    ],
    ids=["default", "custom"],
)
def test_same_flags_are_skipped(case, flags, cli):
    restore_batch(case)
    arguments = ["clip.mp4", "-o", "output", "-s", STYLE_PATH, "--json", *flags.split()]
    exit_code, stdout, stderr = cli("stylize", *arguments)
    assert exit_code == 0, stderr
    assert [Path(path).name for path in json.loads(stdout)["skipped"]] == ["clip.mp4"]


@pytest.mark.parametrize("option", CHANGED_OPTIONS)
def test_changed_option_needs_overwrite(option):
    restore_batch("custom")
    assert_needs_overwrite(OPTIONS["custom"] | CHANGED_OPTIONS[option])


@pytest.mark.parametrize("name", INPUT_MTIMES_SECONDS)
def test_modified_input_needs_overwrite(name):
    """A format-1 record cannot tell a modified input from other options."""
    restore_batch("custom")
    os.utime(name)
    assert_needs_overwrite(OPTIONS["custom"])


def test_output_of_a_released_bundled_style_is_skipped():
    """The frozen fast-rnn.onnx is the released file of udnie, which has changed since."""
    copy_inputs()
    assert run_batch({"style": DATA / "styles" / "fast-rnn.onnx"}) == (1, 0)
    assert run_batch({"style": "udnie"}) == (0, 1)
