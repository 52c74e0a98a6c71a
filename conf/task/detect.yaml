# @package _global_
defaults:
  - /backbone: darknet_nano
  - /mixer: dwrfem
  - /pooling: null
  - /activation: null
  - /ffn: null
  - /data: detect_rendered
  - /detector: yolox
  - /optimizer: muon
  - /box_loss: squared_iou
  - /class_loss: cross_entropy
  - shared/optimisation
  - network: ${detector}
  - _self_

model:
  backbone: ${backbone}
  names: ${data.names}
  max_side: ${data.max_side}

task:
  ema: 0.999  # the decay of the weights' moving average

trainer:
  gradient_clip_val: 10.0
