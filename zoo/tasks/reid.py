"""Training the embedder to tell objects apart, whatever the light."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from zoo.metrics.retrieval import retrieval_scores
from zoo.models.embedder import Embedder
from zoo.structures.boxes import Image
from zoo.tasks.base import Task
from zoo.validation import check_number
from zoo.viz.drawing import AMBER, GREEN, draw_box

Batch = dict[str, Tensor]
LIGHT_RANGES = (0.5, 0.35, 0.3, 0.3, 0.08, 0.08, 0.08)
"""The largest log changes of exposure, gamma, the slope across and down, and each colour's gain."""
PICTURED = 12


def relight(images: Tensor, light: Tensor) -> Tensor:
    """`(batch, 3, side, side)` images, 0 to 255, under `(batch, 7)` shares of `LIGHT_RANGES`."""
    changes = (light * light.new_tensor(LIGHT_RANGES))[:, :, None, None]
    exposure, gamma, across, down, cast = changes.split([1, 1, 1, 1, 3], dim=1)
    ramp = torch.linspace(-1, 1, images.shape[-1], device=images.device)
    gain = (exposure + across * ramp + down * ramp[:, None] + cast).exp()
    return 255 * (gain * (images / 255).clamp(min=1e-3) ** gamma.exp()).clamp(max=1)


def worst_light(model: nn.Module, images: Tensor, embeddings: Tensor, strength: float) -> Tensor:
    """Random light, taken one signed gradient step toward what moves the `embeddings` most."""
    light = strength * (torch.rand(len(images), len(LIGHT_RANGES), device=images.device) - 0.5)
    likeness = (model(relight(images, light.requires_grad_())) * embeddings).sum()
    (slope,) = torch.autograd.grad(likeness, light)
    return light.detach() - strength / 2 * slope.sign()


def contrast(embeddings: Tensor, identities: Tensor, temperature: float) -> Tensor:
    """The supervised contrastive loss (Khosla and others, 2020). Each identity appears at least twice."""
    itself = torch.eye(len(embeddings), dtype=torch.bool, device=embeddings.device)
    chances = (embeddings @ embeddings.T / temperature).float().masked_fill(itself, -1e4).log_softmax(1)
    same = (identities[:, None] == identities) & ~itself
    return -((chances * same).sum(1) / same.sum(1)).mean()


class ReidTask(Task):
    """Each image is paired with itself in the most confusing light, up to `illumination` of the ranges."""

    name = "reid"
    monitor = "val/map"
    model: Embedder

    def __init__(self, model: Embedder, temperature: float, illumination: float, **schedule: Any) -> None:
        super().__init__(model, **schedule)
        check_number("task.temperature", temperature, 1e-3, 10)
        check_number("task.illumination", illumination, 0, 4)
        self.temperature, self.illumination = temperature, illumination
        self._seen: list[tuple[Tensor, ...]] = []

    def training_step(self, batch: Batch) -> Tensor:
        images, identities = batch["image"].float(), batch["identity"]
        embeddings = self.model(images)
        if self.illumination:
            light = worst_light(self.model, images, embeddings.detach(), self.illumination)
            embeddings = torch.cat([embeddings, self.model(relight(images, light))])
            identities = identities.repeat(2)
        loss = contrast(embeddings, identities, self.temperature)
        self.log("train/loss", loss, prog_bar=True)
        return loss

    def validation_step(self, batch: Batch) -> None:
        self._seen.append((self.model(batch["image"].float()), batch["identity"], batch["early"]))

    def on_validation_epoch_end(self) -> None:
        """Each identity's early images are queries, and the late ones of all identities the gallery."""
        embeddings, identities, early = (
            torch.cat(part).cpu().numpy() for part in zip(*self._seen, strict=True)
        )
        self._seen.clear()
        scores = retrieval_scores(
            embeddings[early] @ embeddings[~early].T, identities[early, None] == identities[~early]
        )
        self.log_dict({f"val/{name}": value for name, value in scores.items()}, prog_bar=True, sync_dist=True)

    def picture(self, batch: Batch) -> Image:
        """Queries above their nearest image in the batch: green if it is the same object, amber if not."""
        embeddings, early = self.model(batch["image"].float()), batch["early"]
        queries, gallery = early.nonzero()[:, 0], (~early).nonzero()[:, 0]
        queries = queries[:: max(1, len(queries) // PICTURED)]
        nearest = gallery[(embeddings[queries] @ embeddings[gallery].T).argmax(1)]
        images, side, columns = batch["image"].permute(0, 2, 3, 1).cpu().numpy(), self.model.size, []
        for query, match in zip(queries.tolist(), nearest.tolist(), strict=True):
            columns.append(np.vstack([images[query], images[match]]).copy())
            right = batch["identity"][query] == batch["identity"][match]
            draw_box(columns[-1], (0, side, side - 1, side - 1), GREEN if right else AMBER)
        return np.hstack(columns)
