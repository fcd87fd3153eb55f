"""A model file cannot read other files, load code, or exhaust time or memory."""

import shutil

import numpy as np
import pytest
from onnx import TensorProto, helper
from PIL import Image
from support.backends import every_cpu_backend
from support.graphs import parse_model

from steadybrush import SteadybrushError, Stylizer, list_styles, load_style
from steadybrush.pipeline.backends.loader import StyleLoader
from steadybrush.styles.file import serialize_style

FRAME_TYPE = "uint8[1, height, width, 3]"
JOHNSON_TYPE = "float[1, 3, height, width]"


def create_model(kind="style", body="y = Identity(x)"):
    tensor_type = JOHNSON_TYPE if kind == "johnson" else FRAME_TYPE
    return parse_model(f"g ({tensor_type} x) => ({tensor_type} y) {{ {body} }}")


def save_model(path, model, kind="style"):
    """A style or an export gets a valid checksum."""
    if kind != "johnson":
        recipe = {"exported": "fp32"} if kind == "export" else {}
        serialize_style(model, network="test", credit="", recipe=recipe, int8_ranges={})
    path.write_bytes(model.SerializeToString())
    return path


@pytest.fixture
def model_path(tmp_path):
    return tmp_path / "model.onnx"


def add_function(model, name, nodes, domain="steadybrush"):
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("steadybrush", 1)]
    model.functions.append(helper.make_function(domain, name, ["x"], ["y"], nodes, opsets))
    del model.opset_import[:]
    model.opset_import.extend(opsets)


def create_call(name, source="x", target="y"):
    return helper.make_node(name, [source], [target], domain="steadybrush")


def create_attribute(graph):
    return graph.node.add(op_type="Constant", output=["w"]).attribute.add(name="value")


# Each returns a new, empty tensor somewhere in a model.
TENSOR_LOCATIONS = {
    "initializer": lambda model: model.graph.initializer.add(),
    "sparse values": lambda model: model.graph.sparse_initializer.add().values,
    "sparse indices": lambda model: model.graph.sparse_initializer.add().indices,
    "attribute": lambda model: create_attribute(model.graph).t,
    "attribute list": lambda model: create_attribute(model.graph).tensors.add(),
    "sparse attribute": lambda model: create_attribute(model.graph).sparse_tensor.values,
    "sparse list": lambda model: create_attribute(model.graph).sparse_tensors.add().values,
    "subgraph": lambda model: create_attribute(create_attribute(model.graph).g).t,
    "subgraph list": lambda model: create_attribute(model.graph).graphs.add().initializer.add(),
    "function": lambda model: create_attribute(model.functions.add(domain="steadybrush")).t,
    "training": lambda model: model.training_info.add().algorithm.initializer.add(),
    "initialization": lambda model: create_attribute(model.training_info.add().initialization).t,
}


@pytest.mark.parametrize("kind", ["style", "export", "johnson"])
@pytest.mark.parametrize("location", TENSOR_LOCATIONS)
def test_external_data_is_refused(model_path, kind, location):
    model = create_model(kind)
    load_style(save_model(model_path, model, kind))
    tensor = TENSOR_LOCATIONS[location](model)
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="private.txt")
    with pytest.raises(SteadybrushError, match="refers to another file"):
        load_style(save_model(model_path, model, kind))


@pytest.mark.parametrize(
    "arguments",
    [("stylize", "in.png", "-o", "out.png", "-s"), ("export", "-o", "out.onnx")],
    ids=["stylize", "export"],
)
def test_commands_do_not_copy_another_file_into_their_output(cli, tmp_path, model_path, arguments):
    (tmp_path / "private.txt").write_bytes(bytes(range(32)))
    Image.new("RGB", (32, 32)).save(tmp_path / "in.png")
    model = create_model("johnson", "f = Cast <to = 1> (w) y = Add(x, f)")
    tensor = TensorProto(data_type=TensorProto.UINT8, dims=[32], data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value="private.txt")
    model.graph.node.insert(0, helper.make_node("Constant", [], ["w"], value=tensor))
    status, _, message = cli(*arguments, save_model(model_path, model, "johnson"))
    assert (status, message.count("\n")) == (1, 1)
    assert "refers to another file" in message
    assert not list(tmp_path.glob("out*"))


@pytest.mark.parametrize(
    ("domain", "operator", "expected_message"),
    [
        ("com.microsoft", "EPContext", "not a standard ONNX operator"),
        ("com.microsoft", "Gelu", "not a standard ONNX operator"),
        ("", "TRT_PluginV2", "not a standard ONNX operator"),
        ("steadybrush", "Undefined", "not a standard ONNX operator"),
        ("", "Loop", "running time has no bound"),
        ("ai.onnx", "Scan", "running time has no bound"),
    ],
)
@pytest.mark.parametrize("in_function", [False, True])
def test_custom_operators_and_loops_are_refused(
    model_path, domain, operator, expected_message, in_function
):
    model, node = create_model(), helper.make_node(operator, ["x"], ["y"], domain=domain)
    if in_function:
        add_function(model, "Outer", [node])
    model.graph.node[0].CopyFrom(create_call("Outer") if in_function else node)
    with pytest.raises(SteadybrushError, match=f"'{operator}', .* {expected_message}"):
        load_style(save_model(model_path, model))


def test_function_cannot_disguise_a_runtime_operator(model_path):
    model = create_model()
    add_function(model, "EPContext", model.graph.node, domain="com.microsoft")
    with pytest.raises(SteadybrushError, match="unsupported function 'EPContext'"):
        load_style(save_model(model_path, model))


def test_recursive_functions_are_refused(model_path):
    model = create_model()
    add_function(model, "A", [create_call("B")])
    add_function(model, "B", [create_call("A")])
    with pytest.raises(SteadybrushError, match="recursive function 'A'"):
        load_style(save_model(model_path, model))


def test_functions_that_expand_exponentially_are_refused(model_path):
    def save_nested_functions(depth):
        model = create_model()
        add_function(model, "F0", model.graph.node)
        for level in range(depth):
            calls = [create_call(f"F{level}", "x", "z"), create_call(f"F{level}", "z", "y")]
            add_function(model, f"F{level + 1}", calls)
        model.graph.node[0].CopyFrom(create_call(f"F{depth}"))
        return save_model(model_path, model)

    assert load_style(save_nested_functions(3)).network == "test"
    with pytest.raises(SteadybrushError, match="more than 20000 nodes"):
        load_style(save_nested_functions(40))


def test_onnxruntime_does_not_detect_another_format(model_path):
    model, frame = create_model(), np.full((2, 2, 3), 7, np.uint8)
    model.producer_name = "ORTM"
    assert save_model(model_path, model).read_bytes()[4:8] == b"ORTM"
    assert np.array_equal(Stylizer(model_path, backend="onnxruntime").paint(frame), frame)


def test_bundled_styles_pass_validation(tmp_path):
    for style in list_styles():
        assert load_style(shutil.copy(style.path, tmp_path)).model == style.model


# This prevents constant folding from discarding `big`.
ADD_BIG = """floats = Cast <to = 1> (x) peak = ReduceMax <keepdims = 0> (big)
    sum = Add(floats, peak) y = CastLike(sum, x)"""


@pytest.mark.parametrize("kind", ["style", "johnson"])
@pytest.mark.parametrize("operation", ["ConstantOfShape(shape)", "Expand(one, shape)"])
def test_huge_constant_is_refused_before_it_is_computed(model_path, kind, operation):
    body = f"""shape = Constant <value = int64[2] {{1024, 131072}}> ()
        one = Constant <value = float {{1}}> () big = {operation} {ADD_BIG}"""
    with pytest.raises(SteadybrushError, match="needs 512 MB for one tensor"):
        load_style(save_model(model_path, create_model(kind, body), kind))


def test_many_large_constants_are_refused(model_path):
    constants = " ".join(f"c{index} = ConstantOfShape(shape)" for index in range(12))
    body = f"shape = Constant <value = int64[1] {{33554432}}> () {constants} y = Identity(x)"
    with pytest.raises(SteadybrushError, match="needs 1536 MB for its tensors"):
        load_style(save_model(model_path, create_model(body=body)))


def test_huge_sparse_tensor_is_refused(model_path):
    model = create_model()
    values = helper.make_tensor("w", TensorProto.FLOAT, [1], [1])
    indices = helper.make_tensor("", TensorProto.INT64, [1], [0])
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2**27]))
    with pytest.raises(SteadybrushError, match="needs 512 MB for one tensor"):
        load_style(save_model(model_path, model))


@pytest.mark.parametrize("still", [False, True])
def test_huge_tensor_that_depends_on_the_frame_size_is_refused(model_path, still):
    body = f"""size = Shape <start = 1, end = 3> (x) factor = Constant <value_int = 256> ()
        shape = Mul(size, factor) big = ConstantOfShape(shape) {ADD_BIG}"""
    style = load_style(save_model(model_path, create_model(body=body)))
    loader = StyleLoader(style, "auto", "fp32")
    if loader.backend.name != "openvino":
        pytest.skip("only OpenVINO resolves computed shapes")
    with pytest.raises(SteadybrushError, match="needs 512 MB for one tensor"):
        loader.load((64, 32), still)


@pytest.mark.parametrize(
    ("inputs", "outputs"),
    [
        ("uint8[1, 100000, 100000, 3] x", "uint8[1, 100000, 100000, 3] y"),
        (f"{FRAME_TYPE} x, uint8[100000000000] state", f"{FRAME_TYPE} y, uint8[1] next"),
        (f"{FRAME_TYPE} x, {FRAME_TYPE} state", f"{FRAME_TYPE} y"),
        ("uint8[3] x", "uint8[3] y"),
        ("float[1, height, width, 3] x", "float[1, height, width, 3] y"),
        ("", f"{FRAME_TYPE} y"),
    ],
)
def test_signature_that_is_not_a_styles_is_refused(model_path, inputs, outputs):
    model = parse_model(f"g ({inputs}) => ({outputs}) {{ y = Identity(x) }}")
    with pytest.raises(SteadybrushError, match="does not take and return uint8 frames"):
        load_style(save_model(model_path, model))


@every_cpu_backend
@pytest.mark.parametrize(
    ("body", "expected_message"),
    [
        ("y = Concat <axis = 1> (x, x)", "returned uint8 (1, 16, 8, 3)"),
        (
            "peak = ReduceMax <keepdims = 0> (x) extra = Cast <to = 7> (peak) size = Shape(x) "
            "shape = Add(size, extra) y = Reshape(x, shape)",
            "failed on a frame",
        ),
    ],
    ids=["output shape", "runtime error"],
)
def test_failure_during_inference_is_one_line(cli, model_path, backend, body, expected_message):
    Image.new("RGB", (8, 8), "white").save("in.png")
    save_model(model_path, create_model(body=body))
    status, _, message = cli("stylize", "in.png", "-s", model_path, "--backend", backend)
    assert (status, message.count("\n")) == (1, 1)
    assert expected_message in message
