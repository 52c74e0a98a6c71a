# @package _global_
# The shipped `aerial` checkpoint, whose card has the recipe. Needs data.root and data.val.
defaults:
  - override /task: detect
  - override /data: detect_aerial
  - override /scheduler: linear

init: yolox_nano
optimizer:
  lr: 1e-3
  weight_decay: 0.01
task:
  freeze: [backbone.stem, backbone.stages.0]
  backbone_lr_scale: 0.3
trainer:
  max_epochs: 4
