"""Turn HIT-UAV, as published, into the COCO folders that `data=detect_hit_uav` reads.

python tools/prepare_hit_uav.py HIT-UAV-Infrared-Thermal-Dataset/normal_json OUT
"""

import json
import shutil
from pathlib import Path
from typing import Any

import typer

NAMES = {"Person": "person", "Car": "car", "Bicycle": "bicycle", "OtherVehicle": "other_vehicle"}


def as_coco(published: dict[str, Any]) -> dict[str, Any]:
    """Convert the nearly-COCO labels. A `DontCare` box becomes an unscored crowd of every class."""
    kinds = {kind["id"]: NAMES[kind["name"]] for kind in published["categories"] if kind["name"] in NAMES}
    # A box begins at its top-left corner, as the XML copy confirms; the README says its centre.
    boxes = [
        {"image_id": box["image_id"], "category_id": kind, "bbox": box["bbox"], "iscrowd": int(crowd)}
        for box in published["annotation"]
        for crowd in [box["category_id"] not in kinds]
        for kind in (kinds if crowd else [box["category_id"]])
    ]
    return {
        "images": [{"id": image["id"], "file_name": image["filename"]} for image in published["images"]],
        "categories": [{"id": number, "name": name} for number, name in kinds.items()],
        "annotations": [box | {"id": number} for number, box in enumerate(boxes, 1)],
    }


def main(source: Path, out: Path) -> None:
    """Each split's images go to OUT/SPLIT, and its labels to OUT/annotations/SPLIT.json."""
    if not (source / "annotations" / "train.json").is_file():
        raise typer.BadParameter(f"{source} holds no annotations/train.json; name the folder normal_json")
    (out / "annotations").mkdir(parents=True, exist_ok=True)
    for split in ("train", "val", "test"):
        labels = Path("annotations", f"{split}.json")
        with (out / labels).open("x", encoding="utf-8") as file:
            json.dump(as_coco(json.loads((source / labels).read_bytes())), file)
        shutil.copytree(source / split, out / split)


if __name__ == "__main__":
    typer.run(main)
