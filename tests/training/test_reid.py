import csv

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

import zoo
from zoo.config import build, compose
from zoo.metrics.retrieval import retrieval_scores
from zoo.tasks.losses import ContrastiveLoss
from zoo.tasks.reid import adversarial_light, relight

SMALL = (
    "task=reid",
    "embedder=timm",
    "embedder.name=test_resnet",
    "model.pretrained=false",
    "embedder.size=32",
)


@given(st.integers(0, 2**32 - 1))
def test_map_agrees_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    similarity, same = rng.random((5, 12)), rng.random((5, 12)) < 0.3
    same[:, 0] = True
    scores = retrieval_scores(similarity, same)
    assert scores["map"] == pytest.approx(np.mean(list(map(average_precision_score, same, similarity))))
    assert scores["rank1"] == same[range(5), similarity.argmax(1)].mean()


def test_a_collapsed_embedder_gets_no_credit():
    assert retrieval_scores(np.ones((4, 4)), np.eye(4, dtype=bool)) == {"rank1": 0, "map": 0.25}


def test_the_loss_of_two_perfect_pairs():
    loss = ContrastiveLoss(0.5)(torch.eye(2).repeat(2, 1), torch.tensor([0, 1, 0, 1]))
    assert float(loss) == pytest.approx(np.log(1 + 2 * np.exp(-2)))


def test_adversarial_light_moves_embeddings_more_than_random_light_as_strong():
    torch.manual_seed(0)
    model, images = build(compose("train", SMALL).model), 40 + 150 * torch.rand(32, 3, 32, 32)
    plain = model(images).detach()
    worst = adversarial_light(model, images, plain, 1.0)
    shuffled = worst[torch.randperm(32)] * (2 * torch.randint(2, worst.shape) - 1)
    adversarial, random = (
        (model(relight(images, light)) * plain).sum(1).mean() for light in (worst, shuffled)
    )
    assert adversarial < random and worst.abs().max() <= 1
    torch.testing.assert_close(relight(images, 0 * worst), images)


def test_a_mot_set_gives_one_identity_for_each_track_and_its_test_part_is_not_read(tmp_path):
    for split in ("train", "val", "test"):
        folder = tmp_path / split / "one"
        (folder / "gt").mkdir(parents=True)
        (folder / "img1").mkdir()
        for frame in (1, 2):
            cv2.imwrite(
                str(folder / f"img1/{frame}.png"), np.repeat([[0] * 40 + [200] * 40], 40, 0).astype("u1")
            )
        rows = "".join(f"{f},{i},{x},10,20,20,1,1,1\n" for f in (1, 2) for i, x in ((4, 10), (9, 50)))
        (folder / "gt/gt.txt").write_text("broken" if split == "test" else rows)
    (batch,) = build(compose("train", [*SMALL, f"data.root={tmp_path}"]).data).val_dataloader()
    assert batch["image"].amax((1, 2, 3)).tolist() == [0] * 8 + [200] * 8
    assert batch["identity"].tolist() == [0] * 8 + [1] * 8


@pytest.mark.slow
def test_it_learns_reports_and_serves_as_the_loops_embedder(aerozoo, tmp_path):
    overrides = ("data.steps=25", "data.identities=8", "trainer.max_epochs=1", "optimizer.lr=3e-3")
    assert aerozoo("train", *SMALL, *overrides, "trainer.precision=32-true", f"out={tmp_path}").status == 0
    last = list(csv.DictReader((tmp_path / "metrics/version_0/metrics.csv").open()))[-1]
    assert float(last["val/rank1"]) > 0.15 and float(last["val/map"]) > 0.12  # chance is 1 in 64
    zoo.export_onnx(tmp_path, tmp_path / "onnx")
    image, boxes = np.random.default_rng(0).integers(0, 256, (60, 60, 3), np.uint8), np.full((3, 4), 20.0)
    run, export = (
        zoo.follower("tracker=kcf", "detector=none", f"embedder.weights={path}").subject.appearance.embedder(
            image, boxes
        )
        for path in (tmp_path, tmp_path / "onnx")
    )
    np.testing.assert_allclose(run, export, atol=1e-4)
    np.testing.assert_allclose(np.linalg.norm(run, axis=1), 1, atol=1e-5)
