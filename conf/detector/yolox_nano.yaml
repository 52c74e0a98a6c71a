# Megvii's COCO detector of people, vehicles and animals, downloaded on first use.
defaults:
  - yolox
  - _self_

weights: yolox_nano  # or yolox_tiny, yolox_s
