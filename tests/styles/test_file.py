"""Finding, reading and writing style files."""

import hashlib
import json

import onnx
import pytest
from support.graphs import parse_model

from steadybrush import SteadybrushError, load_style
from steadybrush.styles.file import serialize_style

FRAME_TYPE = "uint8[1, height, width, 3]"
METADATA = {
    "network": "test",
    "credit": "A painter",
    "recipe": {"seed": 1},
    "int8_ranges": {"a.weight": [0.0, 1.5]},
}


@pytest.fixture
def style_path(tmp_path):
    model = parse_model(f"""g ({FRAME_TYPE} frame) => ({FRAME_TYPE} y)
        <float[3, 3, 1, 1] "a.weight" = {{1, 0, 0, 0, 1, 0, 0, 0, 1}}> {{
            floats = Cast <to = 1> (frame)
            planes = Transpose <perm = [0, 3, 1, 2]> (floats)
            convolved = Conv(planes, "a.weight")
            pixels = Transpose <perm = [0, 2, 3, 1]> (convolved)
            y = Cast <to = 2> (pixels)
        }}""")
    (tmp_path / "mine.onnx").write_bytes(serialize_style(model, **METADATA))
    return tmp_path / "mine.onnx"


def update_metadata(path, **changes):
    model = onnx.load(path)
    (entry,) = model.metadata_props
    entry.value = json.dumps(json.loads(entry.value) | changes)
    onnx.save(model, path)


def test_metadata_round_trips(style_path):
    style = load_style(style_path)
    assert (style.name, style.path, style.is_exported) == ("mine", style_path, False)
    assert {key: getattr(style, key) for key in METADATA} == METADATA


@pytest.mark.parametrize(
    ("changes", "expected_message"),
    [
        ({"format_version": 99}, "has style format 99, .* upgrade steadybrush"),
        ({"int8_ranges": {"a.weight": [0.0, 2.5]}}, "checksum does not match"),
    ],
)
def test_changed_metadata_is_refused(style_path, changes, expected_message):
    update_metadata(style_path, **changes)
    with pytest.raises(SteadybrushError, match=expected_message):
        load_style(style_path)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("network", ["fast"]),
        ("network", "engine"),
        ("credit", 5),
        ("recipe", None),
        ("recipe", {"padding": [1]}),
        ("int8_ranges", [1]),
        ("int8_ranges", {"a.weight": "01"}),
        ("int8_ranges", {"a.weight": [0]}),
        ("int8_ranges", {"a.weight": [2, 1]}),
        ("int8_ranges", {"a.weight": [0, float("nan")]}),
        ("int8_ranges", {"a.weight": [0, 10**400]}),
    ],
    ids=lambda value: str(value)[:24],
)
def test_invalid_metadata_is_refused_despite_a_valid_checksum(style_path, key, value):
    int8_ranges = (METADATA | {key: value})["int8_ranges"]
    content = onnx.load(style_path).graph.SerializeToString() + json.dumps(int8_ranges).encode()
    update_metadata(style_path, checksum=hashlib.sha256(content).hexdigest(), **{key: value})
    with pytest.raises(SteadybrushError, match=f"is damaged: its metadata has an invalid {key};"):
        load_style(style_path)


@pytest.mark.parametrize(
    "document",
    ["[]", "null", "{", '{"format_version": "1"}', "[" * 100_000],
    ids=lambda document: document[:24],
)
def test_malformed_metadata_is_refused(style_path, document):
    model = onnx.load(style_path)
    model.metadata_props[0].value = document
    onnx.save(model, style_path)
    with pytest.raises(SteadybrushError, match="is damaged"):
        load_style(style_path)


def test_only_a_file_with_functions_has_format_2(style_path):
    documents = [
        json.loads(load_style(style).model.metadata_props[0].value)
        for style in (style_path, "udnie")
    ]
    assert [document["format_version"] for document in documents] == [1, 2]


def test_checksum_covers_functions(tmp_path):
    model = load_style("udnie").model
    nodes = (node for function in model.functions for node in function.node)
    next(node for node in nodes if node.op_type == "Mul").op_type = "Add"
    onnx.save(model, tmp_path / "changed.onnx")
    with pytest.raises(SteadybrushError, match="checksum does not match"):
        load_style(tmp_path / "changed.onnx")


def test_unknown_name_suggests_the_closest_bundled_style():
    with pytest.raises(SteadybrushError, match="did you mean udnie"):
        load_style("udny")
