# @package _global_
# The shipped `thermal` checkpoint. Needs data.root, as tools/prepare_hit_uav.py writes it.
defaults:
  - override /task: detect
  - override /data: detect_hit_uav

model:
  strides: [8, 16, 32]
trainer:
  max_epochs: 20
  check_val_every_n_epoch: 2
data:
  batch_size: 16
  plain_epochs: 2
  augmentation:
    mixup: 0.0
    focus: 0.65
    degrees: 5.0
    colour: 0.7
