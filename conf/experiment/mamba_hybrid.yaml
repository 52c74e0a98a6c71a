# @package _global_
# The preset of the shipped mamba_hybrid checkpoint, whose card has the recipe and the data to set.
defaults:
  - override /backbone: mamba_hybrid
  - override /ffn: mlp
  - override /data: folder

backbone:
  pretrained: true

model:
  widths: [64, 96]
  depths: [1, 1]
  head_depth: 4
  fine_skip: true

task:
  freeze: [backbone.stem]
  backbone_lr_scale: 1.0
  norm_window: near
  weights: {giou: 3.0, mask: 2.0}

data:
  steps: 1000
  val_steps: 16
  clip_share: 0.06
  figures: 0.56
  patches: 0.03
  near: 0.87
  stretch: 0.22
  template_noise: 0.04
  truncated: 0.15

trainer:
  max_epochs: 6
