import itertools

import torch
from torch import nn
from torch.nn import functional as F

from zoo.layers.attention import Attention
from zoo.layers.sppf import MixPool
from zoo.models.normalise import Normalise
from zoo.models.template.matching import Matching


def test_mixpooling_draws_either_pooling_and_infers_their_expectation():
    torch.manual_seed(0)
    x, pool = torch.randn(1, 1, 6, 6), MixPool(5)
    drawn = pool(x.expand(4000, 1, 6, 6))
    peak, mean = F.max_pool2d(x, 5, 1, 2)[0], F.avg_pool2d(x, 5, 1, 2)[0]
    assert all(torch.equal(one, peak) or torch.allclose(one, mean) for one in drawn[:50])
    torch.testing.assert_close(drawn.mean(0, keepdim=True), pool.eval()(x), atol=0.05, rtol=0)


def test_attention_is_torchs_with_a_bias_for_each_offset_and_shrinks_each_map():
    torch.manual_seed(0)
    layer, x = Attention(8, 64, (4, 2), nn.Identity, shrink=True), torch.randn(3, 20, 8)
    nn.init.normal_(layer.bias)
    places = [*itertools.product(range(4), repeat=2), *itertools.product((4, 5), repeat=2)]
    asking, table = [0, 2, 8, 10, 16], layer.bias.view(2, 6, 6)
    apart = (torch.tensor(places)[asking, None] - torch.tensor(places)).abs()
    normed = layer.norm(x)
    parts = (layer.query(normed[:, asking]), layer.key(normed), layer.value(normed))
    heads = (part.unflatten(2, (2, -1)).transpose(1, 2) for part in parts)
    mixed = F.scaled_dot_product_attention(*heads, table[:, apart[..., 0], apart[..., 1]])
    torch.testing.assert_close(layer(x), layer.project(mixed.transpose(1, 2).flatten(2)))


def test_matching_finds_a_pasted_template():
    torch.manual_seed(0)
    search, template = (F.normalize(torch.randn(1, n, n, 64), dim=-1) for n in (32, 16))
    search[0, 3:11, 17:25] = template[0, 4:12, 4:12]
    cues, subject = Matching(16)(search.flatten(1, 2), template.flatten(1, 2), torch.tensor([[64.0, 64.0]]))
    torch.testing.assert_close(cues[0, :64, 6, 20], torch.ones(64))
    assert subject.view(32, 32)[3:11, 17:25].min() > 0.9


def test_input_scaling_is_imagenets_in_either_memory_layout():
    images = torch.randint(0, 256, (2, 5, 7, 3), dtype=torch.uint8).permute(0, 3, 1, 2)
    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 3, 1, 1)
    for layout in (images, images.contiguous()):
        torch.testing.assert_close(Normalise()(layout), (images / 255 - mean) / spread)
