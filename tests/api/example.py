"""A user's file: the tests run it, and check it with `mypy --strict`."""

import numpy as np

import zoo
from zoo.layers import KAN, DiTAC, VSSBlock

image = np.random.default_rng(0).integers(0, 256, (360, 640, 3), dtype=np.uint8)  # RGB
corners, scores = np.array([[412.0, 220.0, 450.0, 310.0]]), np.array([0.9])

follower = zoo.follower("csrdcf", loop="none")
follower.start(image, (412, 220, 38, 90))  # x, y, w, h
tracks = zoo.tracker("bytetrack", detector="none").update(image, zoo.Detections.from_xyxy(corners, scores))
found = zoo.detector("drone", threshold=0.3)(image)
model = zoo.create_model("mamba_tracker")
layers = [KAN(16), DiTAC(16), VSSBlock(16)]

result: zoo.Result = follower.update(zoo.Frame(1, 0.04, image))
