"""The paper's networks."""

import numpy as np
import torch
from support import media

from steadybrush import Stylizer, load_style
from steadybrush.models.loading import load_network
from steadybrush.models.paper.network import RecurrentNetwork, SimpleNetwork


def test_sfn_has_the_layers_of_huang_et_al():
    modules = SimpleNetwork("zero").modules()
    layers = [module for module in modules if isinstance(module, torch.nn.Conv2d)]
    assert {layer.kernel_size for layer in layers} == {(3, 3)}
    assert [layer.out_channels for layer in layers] == [16, 32, 48, *[48] * 10, 32, 16, 3]
    assert [layer.stride[0] for layer in layers[:4]] == [1, 2, 2, 1]


@torch.no_grad()
def test_unpadded_networks_are_aligned_with_a_padded_one():
    """Without normalization, the center of the output does not depend on the padding."""
    image, outputs = torch.rand(1, 3, 128, 120), {}
    for padding in ("zero", "none", "reflect-input"):
        torch.manual_seed(0)
        network = SimpleNetwork(padding)
        for layer in list(network.modules()):
            if hasattr(layer, "norm"):
                layer.norm = torch.nn.Tanh()
        outputs[padding] = network(image)
    center = np.s_[..., 48:-48, 48:-48]
    for padding in ("none", "reflect-input"):
        torch.testing.assert_close(
            outputs[padding][center], outputs["zero"][center], atol=1e-3, rtol=0
        )
    assert torch.equal(outputs["none"][..., :48], image[..., :48])


def test_rnn_trains_on_its_previous_output():
    torch.manual_seed(0)
    network, sequences = RecurrentNetwork("zero"), torch.rand(4, 1, 3, 16, 16, requires_grad=True)
    feedback = []
    network.stem.register_forward_pre_hook(lambda _, inputs: feedback.append(inputs[0][:, :3] / 4))
    outputs = network.forward_training(sequences, noise_texture=None, blur_sigma=0).stylized
    assert torch.equal(torch.cat(feedback), torch.cat([0 * outputs[:1], outputs[:-1]]))
    outputs[3].mean().backward()
    assert sequences.grad[0].abs().max() > 0


@torch.no_grad()
def test_rnn_stylizes_with_its_previous_output():
    style, frames = load_style("starry-night-rnn"), media.create_pan(2)
    network, stylizer = load_network(style), Stylizer(style, precision="fp32")
    first, second = map(stylizer.paint, frames)
    image, previous = (
        torch.tensor(pixels).permute(2, 0, 1)[None] / 255 for pixels in (frames[1], first)
    )
    with_state, without_state = (
        255 * network(image, state)[0].permute(1, 2, 0) for state in (previous, None)
    )
    assert media.compute_difference(second, with_state) < 0.3
    assert media.compute_difference(second, without_state) > 1


@torch.no_grad()
def test_rnn_initially_equals_its_parent_sfn():
    sfn, rnn, image = SimpleNetwork("zero"), RecurrentNetwork("zero"), torch.rand(1, 3, 16, 16)
    rnn.load_parent_weights(sfn.get_weights())
    torch.testing.assert_close(rnn(image), sfn(image), atol=1e-4, rtol=0)
