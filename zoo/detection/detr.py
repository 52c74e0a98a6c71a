"""Any object detector of Hugging Face's transformers: DETR, RT-DETR, D-FINE, YOLOS and so on."""

from pathlib import Path
from typing import Any

from zoo import notices
from zoo.detection.base import BaseDetector
from zoo.errors import InputError, first_line
from zoo.extras import importing
from zoo.hub.registry import DETR, hub_revision
from zoo.runtime.devices import torch_device
from zoo.structures.boxes import Image, from_corners
from zoo.structures.detections import Detections


class DetrDetector(BaseDetector):
    """`weights` is a name on the Hugging Face hub, or a folder that `save_pretrained` wrote."""

    def __init__(
        self, weights: str | Path = DETR.name, device: str = "auto", *, threshold: float = 0.5, **options: Any
    ) -> None:
        with importing("transformers", "detector=detr", "pip install 'aerozoo[detr]'"):
            from transformers import AutoImageProcessor, AutoModelForObjectDetection
        source: dict[str, Any] = {
            "revision": hub_revision(str(weights)) or "main",
            "trust_remote_code": False,
        }
        try:
            self.processor = AutoImageProcessor.from_pretrained(str(weights), **source)
            model, loading = AutoModelForObjectDetection.from_pretrained(
                str(weights), output_loading_info=True, **source
            )
        except (OSError, ValueError, ImportError) as error:
            raise InputError(f"{weights}: no detection model can be loaded ({first_line(error)})") from None
        if missing := sorted(loading["missing_keys"]):
            raise InputError(f"{weights}: has no weights for {missing[0]}, which would run untrained")
        self.device = torch_device(device)
        try:
            self.model = model.float().eval().to(self.device)
        except (RuntimeError, AssertionError) as error:
            raise InputError(f"detector=detr cannot run on device {device}: {first_line(error)}") from None
        notices.device("detector", f"{self.device} (PyTorch)")
        labels = model.config.id2label
        super().__init__(
            [labels.get(index, str(index)) for index in range(max(labels) + 1)], threshold, **options
        )

    def predict(self, image: Image) -> Detections:
        import torch

        inputs = self.processor(images=image.copy(), input_data_format="channels_last", return_tensors="pt")
        with torch.inference_mode():
            outputs = self.model(**inputs.to(self.device))
        (found,) = self.processor.post_process_object_detection(
            outputs, threshold=self.threshold, target_sizes=[image.shape[:2]]
        )
        corners, scores, classes = (found[key].cpu().numpy() for key in ("boxes", "scores", "labels"))
        return Detections(from_corners(corners), scores.astype(float), classes)
