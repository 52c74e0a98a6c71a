"""The catalogue of shipped checkpoints."""

from dataclasses import dataclass

from zoo.hub.checkpoints import read_info, shipped


@dataclass(frozen=True)
class ShippedModel:
    """A checkpoint that comes with the package. `summary` is the first sentence of the model card."""

    name: str
    task: str
    megabytes: float
    summary: str
    card: str


def list_models() -> list[ShippedModel]:
    """The shipped checkpoints."""
    models = []
    for name, path in shipped().items():
        card = path.with_suffix(".md")
        opening = " ".join(card.read_text("utf-8").split("\n\n")[1].split())
        summary = opening.split(". ")[0].removesuffix(".")
        models.append(
            ShippedModel(name, read_info(path).task, round(path.stat().st_size / 1e6, 2), summary, str(card))
        )
    return models
