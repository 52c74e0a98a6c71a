"""Parameters and FLOPs, against closed forms and against thop."""

import pytest
import torch
from torch import nn

import zoo
from zoo.layers.vss import SS2D
from zoo.runtime.complexity import complexity, count_flops


def test_a_multiply_add_is_two_flops():
    network = nn.Sequential(
        nn.Conv2d(4, 8, 3, padding=1, groups=2), nn.ReLU(), nn.Flatten(), nn.Linear(240, 7)
    )
    assert count_flops(network, torch.rand(1, 4, 5, 6)) == 2 * (30 * 8 * 2 * 9 + 240 * 7)


def test_fused_attention_is_counted():
    layer, tokens = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval(), 10
    products = tokens * (4 * 16 * 16 + 2 * 16 * 32) + 2 * tokens * tokens * 16
    assert count_flops(layer, torch.rand(1, tokens, 16)) == 2 * products


def test_the_selective_scan_is_counted():
    steps, channels, states = 4 * 3 * 5, 16, 2
    projections = 2 * steps * channels * (1 + 2 * states + 1)
    scan = steps * channels * (6 * states + 2)
    assert count_flops(SS2D(channels, states), torch.rand(1, 3, 5, channels)) == projections + scan


def test_a_detector_agrees_with_thop_and_scales_with_its_input():
    thop = pytest.importorskip("thop")
    model = zoo.create_model("drone")
    small, large = complexity(model, (96, 64)), complexity(model, (180, 128))
    assert large.flops == 4 * small.flops
    uncounted = dict.fromkeys((nn.BatchNorm2d, nn.Upsample), lambda *_: None)
    products, _ = thop.profile(model, (torch.rand(1, 3, 64, 96),), uncounted, verbose=False)
    assert small.flops == pytest.approx(2 * products, rel=0.01)


@pytest.mark.parametrize("name", ["mamba_tracker", "gnmot"])
def test_counting_is_repeatable_and_leaves_a_model_in_training_as_it_was(name):
    model = zoo.create_model(name).train()
    before = {key: value.clone() for key, value in model.state_dict().items()}
    random_state = torch.get_rng_state()
    counted = complexity(model)
    assert torch.equal(torch.get_rng_state(), random_state)
    assert all(part.training for part in model.modules())
    assert all(weight.requires_grad for weight in model.parameters())
    assert all(torch.equal(value, before[key]) for key, value in model.state_dict().items())
    torch.rand(1)
    assert complexity(model) == counted
    assert counted.graphs.keys() == model.graphs().keys() and min(counted.graphs.values()) > 0
