"""Fine-tuning from Megvii's files, against a plain functional YOLOX that has its parameter names."""

import numpy as np
import pytest
import torch
from torch.nn import functional as F

import zoo
from zoo.errors import InputError
from zoo.training.megvii_weights import load_megvii, unfold_norms


class Reference(torch.nn.Module):
    """BGR to raw cells. Each layer gets random weights in `state` when it first runs."""

    def __init__(self, depth, separable, activation=F.silu):
        super().__init__()
        self.depth, self.separable, self.activation, self.state = depth, separable, activation, {}
        self.rng = torch.Generator().manual_seed(0)
        self(IMAGES.flip(1))
        for index, tensor in enumerate(self.state.values()):
            self.register_buffer(f"tensor{index}", tensor)

    def tensor(self, name, *shape, low=-1.0, high=1.0):
        if name not in self.state:
            self.state[name] = torch.empty(shape).uniform_(low, high, generator=self.rng)
        return self.state[name]

    def conv(self, name, x, width, kernel=1, stride=1, groups=1):
        weight = self.tensor(f"{name}.conv.weight", width, int(x.shape[1]) // groups, kernel, kernel)
        if f"{name}.bn.weight" not in self.state:
            variance, mean = torch.var_mean(
                F.conv2d(x, weight, None, stride, kernel // 2, 1, groups), (0, 2, 3)
            )
            self.state |= {f"{name}.bn.running_mean": mean, f"{name}.bn.running_var": variance + 0.1}
        gain, bias = self.tensor(f"{name}.bn.weight", width, low=0.5), self.tensor(f"{name}.bn.bias", width)
        mean, variance = (self.state[f"{name}.bn.running_{key}"] for key in ("mean", "var"))
        x = F.conv2d(x, weight, None, stride, kernel // 2, 1, groups)
        return self.activation(F.batch_norm(x, mean, variance, gain, bias, eps=1e-3))

    def conv3(self, name, x, width, stride=1):
        if not self.separable:
            return self.conv(name, x, width, 3, stride)
        inputs = int(x.shape[1])
        return self.conv(f"{name}.pconv", self.conv(f"{name}.dconv", x, inputs, 3, stride, inputs), width)

    def csp(self, name, x, width, blocks=1, shortcut=False):
        a, b = self.conv(f"{name}.conv1", x, width // 2), self.conv(f"{name}.conv2", x, width // 2)
        for i in range(blocks * self.depth):
            y = self.conv3(f"{name}.m.{i}.conv2", self.conv(f"{name}.m.{i}.conv1", a, width // 2), width // 2)
            a = a + y if shortcut else y
        return self.conv(f"{name}.conv3", torch.cat([a, b], 1), width)

    def head(self, k, x):
        x, outputs = self.conv(f"head.stems.{k}", x, 16), {}
        for branch, widths in (("cls", {"cls": 3}), ("reg", {"reg": 4, "obj": 1})):
            y = self.conv3(f"head.{branch}_convs.{k}.1", self.conv3(f"head.{branch}_convs.{k}.0", x, 16), 16)
            for name, width in widths.items():
                weight = self.tensor(f"head.{name}_preds.{k}.weight", width, 16, 1, 1)
                outputs[name] = F.conv2d(y, weight, self.tensor(f"head.{name}_preds.{k}.bias", width))
        return torch.cat([outputs["reg"], outputs["obj"].sigmoid(), outputs["cls"].sigmoid()], 1).flatten(2)

    def forward(self, x):
        x = torch.cat([x[..., ::2, ::2], x[..., 1::2, ::2], x[..., ::2, 1::2], x[..., 1::2, 1::2]], 1)
        maps, dark = [self.conv("backbone.backbone.stem.conv", x, 4, 3)], "backbone.backbone.dark"
        for k, width, blocks in ((2, 8, 1), (3, 16, 3), (4, 32, 3)):
            maps.append(
                self.csp(f"{dark}{k}.1", self.conv3(f"{dark}{k}.0", maps[-1], width, 2), width, blocks, True)
            )
        x = self.conv(f"{dark}5.1.conv1", self.conv3(f"{dark}5.0", maps[-1], 64, 2), 32)
        x = torch.cat([x, *(F.max_pool2d(x, k, 1, k // 2) for k in (5, 9, 13))], 1)
        x = self.csp(f"{dark}5.2", self.conv(f"{dark}5.1.conv2", x, 64), 64)
        top = self.conv("backbone.lateral_conv0", x, 32)
        x = self.csp("backbone.C3_p4", torch.cat([F.interpolate(top, scale_factor=2.0), maps[3]], 1), 32)
        middle = self.conv("backbone.reduce_conv1", x, 16)
        p3 = self.csp("backbone.C3_p3", torch.cat([F.interpolate(middle, scale_factor=2.0), maps[2]], 1), 16)
        p4 = self.csp(
            "backbone.C3_n3", torch.cat([self.conv3("backbone.bu_conv2", p3, 16, 2), middle], 1), 32
        )
        p5 = self.csp("backbone.C3_n4", torch.cat([self.conv3("backbone.bu_conv1", p4, 32, 2), top], 1), 64)
        return torch.cat([self.head(k, x) for k, x in enumerate((p3, p4, p5))], 2).transpose(1, 2)


IMAGES = 255 * torch.rand(2, 3, 128, 160, generator=torch.Generator().manual_seed(1))


def saved(reference, path):
    if path.suffix == ".pth":
        torch.save({"model": reference.state, "start_epoch": 300, "best_ap": np.float64(0.3)}, path)
    else:
        torch.onnx.export(reference.eval(), (IMAGES[:1],), path, dynamo=False, opset_version=11)
    return path


def cells(model):
    with torch.no_grad():
        raw = model(IMAGES)
    return torch.cat([raw[..., :4], raw[..., 4:].sigmoid()], 2)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "depth", "separable"), [("a.pth", 1, True), ("a.pth", 2, False), ("a.onnx", 1, True)]
)
def test_the_network_has_the_files_shape_and_outputs_also_with_new_norms(tmp_path, name, depth, separable):
    reference = Reference(depth, separable)
    model, info = load_megvii(saved(reference, tmp_path / name))
    assert [info.model[key] for key in ("stem", "depth", "separable")] == [4, depth, separable]
    expected = reference(IMAGES.flip(1))
    torch.testing.assert_close(cells(model), expected, atol=0.01, rtol=0.01)
    unfold_norms(model, IMAGES)
    torch.testing.assert_close(cells(model), expected, atol=0.01, rtol=0.01)
    assert (
        cells(model.train()) - expected
    ).abs().mean() < 0.05  # a batch's variance has no Bessel's correction


@pytest.mark.filterwarnings("ignore")
def test_other_files_are_refused(tmp_path):
    with pytest.raises(InputError, match="not the one that Megvii exports"):
        load_megvii(saved(Reference(1, True, F.relu), tmp_path / "relu.onnx"))
    for contents in (torch.nn.Linear(1, 1).state_dict(), torch.nn.Linear(1, 1), [1]):
        torch.save(contents, tmp_path / "other.pth")
        with pytest.raises(InputError, match="does not hold the layers"):
            load_megvii(tmp_path / "other.pth")


@pytest.mark.slow
def test_a_run_starts_from_them_resumes_and_detects(aerozoo, tiny_set, tmp_path):
    run, path = tmp_path / "run", saved(Reference(1, True), tmp_path / "yolox.pth")
    arguments = ["task=detect", "data=detect_yolo", f"data.root={tiny_set('yolo').root}", f"init={path}"]
    arguments += ["data.batch_size=2", "data.augmentation.size=64", "trainer.max_steps=1", f"out={run}"]
    assert aerozoo("train", *arguments, "backbone=resnet18").refused("Megvii's own shape")
    outcome = aerozoo("train", *arguments, "optimizer.lr=1e-9", "task.layer_decay=0.9")
    assert outcome.status == 0 and "MegviiYOLOX, " in outcome.err and "new class layers" in outcome.err
    model, before = zoo.load_model(run)[0], load_megvii(path)[0]
    assert model.names == ("car", "bus")
    torch.testing.assert_close(model.heads[0].box.weight, before.heads[0].box.weight)
    path.unlink()
    assert aerozoo("train", f"resume={run}", "trainer.max_steps=2").status == 0
    assert zoo.detector(run, threshold=0)(np.zeros((70, 90, 3), np.uint8)).names == ("car", "bus")
