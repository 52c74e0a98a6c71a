"""Training the re-identification embedder, with adversarial illumination."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from zoo.metrics.retrieval import retrieval_scores
from zoo.models.embedder import Embedder
from zoo.structures.boxes import Image
from zoo.tasks.base import Task
from zoo.tasks.losses import ContrastiveLoss, EmbeddingLoss
from zoo.validation import check_number
from zoo.viz.drawing import AMBER, GREEN, draw_box

Batch = dict[str, Tensor]
LIGHT_RANGES = (0.5, 0.35, 0.3, 0.3, 0.08, 0.08, 0.08)
"""The largest log changes of exposure, gamma, horizontal and vertical shading, and each colour's gain."""
DRAWN_SAMPLES = 12


def relight(images: Tensor, light: Tensor) -> Tensor:
    """`(batch, 3, side, side)` images, 0 to 255, relit by `(batch, 7)` fractions of `LIGHT_RANGES`."""
    changes = (light * light.new_tensor(LIGHT_RANGES))[:, :, None, None]
    exposure, gamma, across, down, cast = changes.split([1, 1, 1, 1, 3], dim=1)
    ramp = torch.linspace(-1, 1, images.shape[-1], device=images.device)
    gain = (exposure + across * ramp + down * ramp[:, None] + cast).exp()
    return 255 * (gain * (images / 255).clamp(min=1e-3) ** gamma.exp()).clamp(max=1)


def adversarial_light(model: nn.Module, images: Tensor, embeddings: Tensor, strength: float) -> Tensor:
    """Random illumination after one FGSM step that lowers the similarity to `embeddings`."""
    light = strength * (torch.rand(len(images), len(LIGHT_RANGES), device=images.device) - 0.5)
    similarity = (model(relight(images, light.requires_grad_())) * embeddings).sum()
    (gradient,) = torch.autograd.grad(similarity, light)
    return light.detach() - strength / 2 * gradient.sign()


class ReidTask(Task):
    """Metric learning. Each image is also relit adversarially, by up to `illumination` of the ranges."""

    name = "reid"
    monitor = "val/map"
    batch_format = "identity crops"
    model: Embedder

    def __init__(
        self,
        model: Embedder,
        embedding_loss: EmbeddingLoss | None = None,
        illumination: float = 1.0,
        **options: Any,
    ) -> None:
        super().__init__(model, **options)
        self.embedding_loss = embedding_loss or ContrastiveLoss()
        self.illumination = check_number("task.illumination", illumination, 0, 4)
        self._validated: list[tuple[Tensor, ...]] = []

    def training_step(self, batch: Batch) -> Tensor:
        images, identities = batch["image"].float(), batch["identity"]
        embeddings = self.model(images)
        if self.illumination:
            light = adversarial_light(self.model, images, embeddings.detach(), self.illumination)
            embeddings = torch.cat([embeddings, self.model(relight(images, light))])
            identities = identities.repeat(2)
        loss = self.embedding_loss(embeddings, identities)
        self.log("train/loss", loss, prog_bar=True)
        return loss

    def validation_step(self, batch: Batch) -> None:
        self._validated.append((self.model(batch["image"].float()), batch["identity"], batch["early"]))

    def on_validation_epoch_end(self) -> None:
        """Each identity's early images are queries, and the late ones of all identities the gallery."""
        embeddings, identities, early = (
            torch.cat(part).cpu().numpy() for part in zip(*self._validated, strict=True)
        )
        self._validated.clear()
        scores = retrieval_scores(
            embeddings[early] @ embeddings[~early].T, identities[early, None] == identities[~early]
        )
        self.log_dict({f"val/{name}": value for name, value in scores.items()}, prog_bar=True, sync_dist=True)

    def draw_predictions(self, batch: Batch) -> Image:
        """Queries above their nearest image in the batch: green if it is the same object, amber if not."""
        embeddings, early = self.model(batch["image"].float()), batch["early"]
        queries, gallery = early.nonzero()[:, 0], (~early).nonzero()[:, 0]
        queries = queries[:: max(1, len(queries) // DRAWN_SAMPLES)]
        nearest = gallery[(embeddings[queries] @ embeddings[gallery].T).argmax(1)]
        images, side, columns = batch["image"].permute(0, 2, 3, 1).cpu().numpy(), self.model.size, []
        for query, match in zip(queries.tolist(), nearest.tolist(), strict=True):
            columns.append(np.vstack([images[query], images[match]]).copy())
            correct = batch["identity"][query] == batch["identity"][match]
            draw_box(columns[-1], (0, side, side - 1, side - 1), GREEN if correct else AMBER)
        return np.hstack(columns)
