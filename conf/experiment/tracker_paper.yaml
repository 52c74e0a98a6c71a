# @package _global_
# The occlusion paper's recipe. Set data.root to MDMT.
defaults:
  - override /data: mdmt
  - override /optimizer: adam
  - override /scheduler: constant

data:
  batch_size: 16
  steps: 1000  # the paper does not say how long an epoch is
  val_steps: 100
  figures: 0
  patches: 0

scheduler:
  warmup: 0

trainer:
  max_epochs: 500
