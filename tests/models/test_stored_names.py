"""Stored names stay as in format 1, and every mismatch is an error."""

from dataclasses import replace
from pathlib import Path

import onnx
import pytest
import torch

from steadybrush import SteadybrushError, load_style
from steadybrush.models.architectures import ARCHITECTURES
from steadybrush.models.loading import find_weight_initializers, load_network

FORMAT_1_DATA = Path(__file__).parents[1] / "compatibility" / "data"


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_stored_names_are_those_of_format_1(name):
    initializers = find_weight_initializers(onnx.load(FORMAT_1_DATA / "styles" / f"{name}.onnx"))
    assert ARCHITECTURES[name].create_network().get_weights().keys() == initializers.keys()


def test_stored_order_is_that_of_a_format_1_checkpoint():
    expected = torch.load(FORMAT_1_DATA / "checkpoint.pt")["network"]
    assert list(ARCHITECTURES["fast-rnn"].create_network().get_weights()) == list(expected)


def test_stored_order_does_not_depend_on_attribute_order():
    network = ARCHITECTURES["sfn"].create_network()
    expected, stem = list(network.get_weights()), network.stem
    del network.stem
    network.stem = stem
    assert list(network.get_weights()) == expected


def test_layer_without_a_stored_name_is_an_error():
    network = ARCHITECTURES["fast"].create_network()
    network.backbone.extra = torch.nn.Conv2d(1, 1, 1)
    with pytest.raises(KeyError, match=r"backbone\.extra\.weight"):
        network.get_weights()


def test_stored_name_without_a_layer_is_an_error():
    network = ARCHITECTURES["fast"].create_network()
    del network.backbone.guide_stem
    with pytest.raises(KeyError, match=r"backbone\.guide_stem\.weight"):
        network.get_weights()


def remove_bias(graph, bias):
    graph.initializer.remove(bias)


def add_layer(graph, bias):
    graph.initializer.add().CopyFrom(bias)
    graph.initializer[-1].name = "network.extra.bias"


def reshape_bias(graph, bias):
    bias.dims[:] = [1, *bias.dims]


@pytest.mark.parametrize(
    ("edit", "expected_message"),
    [
        (remove_bias, "missing weights: stem.bias"),
        (add_layer, "unexpected weights: extra.bias"),
        (reshape_bias, "wrong shapes: stem.bias"),
    ],
)
def test_style_with_mismatched_weights_is_refused(edit, expected_message):
    style = load_style("udnie")
    edit(style.model.graph, find_weight_initializers(style.model)["stem.bias"])
    with pytest.raises(SteadybrushError, match=rf"udnie\.onnx .*\({expected_message}\)"):
        load_network(style)


def test_export_has_no_trainable_weights():
    with pytest.raises(SteadybrushError, match="no trainable weights"):
        load_network(replace(load_style("udnie"), recipe={"exported": "fp32"}))
