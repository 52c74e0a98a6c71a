# Chooses drone, aerial or thermal from the frames, and the size at which it sees them.
defaults:
  - yolox
  - _self_

_target_: zoo.detection.auto.auto_detector
weights: auto  # or any weights that detector=yolox takes
