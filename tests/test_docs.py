"""The manual's examples run, and it names every option."""

import re
import shlex
from pathlib import Path

import pytest
import typer
from PIL import Image
from support import media

from steadybrush.cli import app

ROOT = Path(__file__).parent.parent


def find_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


PAGES = ["docs/painting.md", "docs/batches.md", "docs/export.md"]


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_examples_run(cli, clip, tmp_path, page):
    (tmp_path / "footage").mkdir()
    media.write_clip(tmp_path / "footage" / "a.mp4")
    Image.fromarray(media.create_scene(64, 48)).save(tmp_path / "photo.jpg")
    for line in find_code_blocks(page, "sh")[0].splitlines():
        assert cli(*shlex.split(line, comments=True)[1:])[0] == 0, line
    for block in find_code_blocks(page, "python"):
        exec(block, names := {})
        assert names["painted"].shape == (1, 480, 640, 3)


def test_the_readmes_uses_run(cli, clip, tmp_path, painting, vgg):
    (tmp_path / "footage").mkdir()
    media.write_clip(tmp_path / "footage" / "a.mp4")
    Image.open(painting).save(tmp_path / "painting.jpg")
    # Substitutes for the camera and the long training run.
    extra_arguments = {"live": [clip, "--port", 0], "train": ["--steps", 1, "--vgg", vgg]}
    (block,) = (item for item in find_code_blocks("README.md", "sh") if "steadybrush live" in item)
    for line in block.splitlines():
        command, *arguments = shlex.split(line, comments=True)[1:]
        assert cli(command, *arguments, *extra_arguments.get(command, []))[0] == 0, line


def test_api_examples(clip, monkeypatch):
    monkeypatch.chdir(clip.parent)
    names = {}
    for block in find_code_blocks("docs/api.md", "python"):
        exec(block, names)
    assert (names["result"].frames, names["painted"].shape) == (12, (480, 640, 3))


def test_every_option_is_documented():
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    commands = typer.main.get_command(app).commands.values()
    options = {name for command in commands for item in command.params for name in item.opts}
    assert {name for name in options if name.startswith("--") and name not in manual} == set()


def test_ci_runs_the_readmes_test_command():
    (command,) = (block for block in find_code_blocks("README.md", "sh") if "pytest" in block)
    assert command in (ROOT / ".ci/run").read_text()
