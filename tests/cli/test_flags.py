"""The library names parameters, and the CLI names flags."""

import json
import re
from pathlib import Path

import pytest

import steadybrush
from steadybrush.cli.flags import translate_parameters


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("`brush_size` is 9", "--brush-size is 9"),
        ("pass `overwrite=True` or `end_seconds=1.5`", "pass --overwrite or --end 1.5"),
        ("use `precision='fp32'`", "use --precision fp32"),
        ("export it with `size=(640, 360)`", "export it with --size 640x360"),
        ("`window` has no flag, and size is a word", "`window` has no flag, and size is a word"),
    ],
)
def test_translate_parameters(message, expected):
    assert translate_parameters(message) == expected


def test_one_error_names_the_parameter_in_python_and_the_flag_in_the_cli(cli, clip):
    with pytest.raises(steadybrush.SteadybrushError, match=r"^`max_side` is 2;"):
        steadybrush.Excerpt(max_side=2)
    assert cli("stylize", clip, "--max-size", 2)[2].startswith("error: --max-size is 2;")


def test_messages_in_json_name_flags(cli, clip, identity_style, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / clip.name).write_bytes(b"not from a batch")
    _, stdout, _ = cli("stylize", clip, "-o", "out", "-s", identity_style, "--json")
    (failure,) = json.loads(stdout)["failed"]
    assert "pass --overwrite" in failure["error"]


def test_only_the_cli_package_names_flags():
    root = Path(steadybrush.__file__).parent
    flags_by_module = {
        path.relative_to(root): re.findall(r"(?<![\w-])--[a-z][\w-]+", path.read_text("utf-8"))
        for path in root.rglob("*.py")
    }
    packages = {path.parts[0] for path, flags in flags_by_module.items() if flags}
    assert packages == {"cli"}
