"""The interface is a superset of the one that the released docs describe."""

import dataclasses
import inspect
import json
import shutil
from operator import attrgetter
from pathlib import Path

import pytest
import typer

import steadybrush
from steadybrush.cli import app

DATA = Path(__file__).parent / "data"
SNAPSHOT = json.loads((DATA / "interface.json").read_text())
STYLE_PATH = DATA / "styles" / "fast-rnn.onnx"
JSON_COMMANDS = {
    "stylize": "stylize clip.mp4 -o output.mp4 -s style.onnx",
    "stylize-batch": "stylize clip.mp4 damaged.mp4 -o output -s style.onnx",
    "live": "live clip.mp4 --no-preview -s style.onnx",
    "styles": "styles",
    "train": "train coffee.png -o trained.onnx --steps 1 --painting-size 192 --footage coffee.png "
    "--start-from style.onnx --vgg vgg.safetensors",
    "export": "export style.onnx -o export.onnx",
    "doctor": "doctor",
    "evaluate": "evaluate clip.mp4 clip.mp4 --painting astronaut.png --frames 2 "
    "--vgg vgg.safetensors",
    "study": "study . --results",
}


def serialize_default(value):
    if dataclasses.is_dataclass(value):
        return dataclasses.asdict(value)
    return "<callable>" if callable(value) else json.loads(json.dumps(value, default=str))


def describe_signature(function):
    parameters = [
        parameter
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    descriptions = []
    for index, parameter in enumerate(parameters):
        description = {"name": parameter.name, "kind": parameter.kind.name}
        if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD:
            description["index"] = index
        is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        description["required"] = parameter.default is parameter.empty and not is_variadic
        if parameter.default is not parameter.empty:
            description["default"] = serialize_default(parameter.default)
        descriptions.append(description)
    return descriptions


def describe_command(name):
    descriptions, argument_count = [], 0
    for parameter in typer.main.get_command(app).commands[name].params:
        if parameter.param_type_name == "argument":
            description = {"index": argument_count, "nargs": parameter.nargs}
            argument_count += 1
        else:
            description = {
                "flags": parameter.opts,
                "is_flag": parameter.is_flag,
                "multiple": parameter.multiple,
            }
        description["required"] = parameter.required
        if not parameter.required:
            description["default"] = serialize_default(parameter.default)
        if parameter.envvar:
            description["envvar"] = parameter.envvar
        descriptions.append(description)
    return descriptions


def is_superset(actual, expected):
    """Dictionaries may gain keys, and an option may gain flags."""
    if not isinstance(expected, dict):
        return actual == expected
    return isinstance(actual, dict) and all(
        set(value) <= set(actual.get(key, ()))
        if key == "flags"
        else key in actual and is_superset(actual[key], value)
        for key, value in expected.items()
    )


def assert_compatible(actual_parameters, expected_parameters):
    for expected in expected_parameters:
        assert any(is_superset(actual, expected) for actual in actual_parameters), (
            f"no parameter matches {expected}"
        )
    for actual in actual_parameters:
        if actual["required"]:
            assert any(is_superset(actual, expected) for expected in expected_parameters), (
                f"{actual} is a new required parameter"
            )


def collect_key_paths(value, prefix=""):
    """Paths such as `failed[].error`."""
    if isinstance(value, list):
        for element in value:
            yield from collect_key_paths(element, f"{prefix}[]")
    elif isinstance(value, dict):
        for key, element in value.items():
            path = f"{prefix}.{key}".removeprefix(".")
            yield path
            yield from collect_key_paths(element, path)


def copy_command_inputs(directory, vgg):
    for name in ("batch/clip.mp4", "coffee.png", "astronaut.png", "votes.jsonl"):
        shutil.copy(DATA / name, directory)
    shutil.copy(STYLE_PATH, directory / "style.onnx")
    shutil.copy(vgg, directory / "vgg.safetensors")
    (directory / "damaged.mp4").write_text("not a video")


def test_public_names_are_exported():
    exported = {name for name in steadybrush.__all__ if hasattr(steadybrush, name)}
    assert set(SNAPSHOT["names"]) - exported == set()


@pytest.mark.parametrize("name", SNAPSHOT["signatures"])
def test_signature_is_compatible(name):
    actual = describe_signature(attrgetter(name)(steadybrush))
    assert_compatible(actual, SNAPSHOT["signatures"][name])


@pytest.mark.parametrize("name", SNAPSHOT["attributes"])
def test_attributes_exist(name):
    owner = steadybrush.Stylizer(STYLE_PATH) if name == "Stylizer" else getattr(steadybrush, name)
    fields = dataclasses.fields(owner) if dataclasses.is_dataclass(owner) else ()
    actual = {*dir(owner), *(field.name for field in fields)}
    assert set(SNAPSHOT["attributes"][name]) - actual == set()


def test_batch_result_elements_have_documented_attributes(tmp_path):
    damaged_path = tmp_path / "damaged.mp4"
    damaged_path.write_text("not a video")
    inputs = [DATA / "batch" / "clip.mp4", damaged_path]
    result = steadybrush.stylize_many(inputs, tmp_path / "output", style=STYLE_PATH)
    (success,), (failure,) = result.painted, result.failed
    assert isinstance(success, steadybrush.StylizeResult)
    assert failure.input == damaged_path
    assert "damaged.mp4" in failure.error


def test_on_frame_receives_count_and_total(tmp_path):
    calls = []
    steadybrush.stylize(
        DATA / "batch" / "clip.mp4",
        tmp_path / "output.mp4",
        style=STYLE_PATH,
        on_frame=lambda count, total, /: calls.append((count, total)),
    )
    assert calls == [(1, 4), (2, 4), (3, 4), (4, 4)]


@pytest.mark.parametrize("name", SNAPSHOT["commands"])
def test_command_is_compatible(name):
    assert_compatible(describe_command(name), SNAPSHOT["commands"][name])


@pytest.mark.parametrize("case", JSON_COMMANDS)
def test_json_output_has_released_keys(case, cli, vgg, tmp_path):
    copy_command_inputs(tmp_path, vgg)
    exit_code, stdout, stderr = cli(*JSON_COMMANDS[case].split(), "--json")
    assert exit_code == (1 if case == "stylize-batch" else 0), stderr
    actual = set(collect_key_paths(json.loads(stdout)))
    assert set(SNAPSHOT["json_keys"][case]) - actual == set()
