# As tools/prepare_hit_uav.py writes it.
defaults:
  - detect_coco
  - _self_

train: annotations/train.json
val: annotations/val.json
