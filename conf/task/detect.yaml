# @package _global_
defaults:
  - /backbone: darknet_nano
  - /mixer: dwrfem
  - /data: detect_rendered
  - /detector: yolox
  - /optimizer: muon
  - network: ${detector}
  - _self_

model:
  backbone: ${backbone}
  names: ${data.names}
  max_side: ${data.max_side}

task:
  ema: 0.999  # the decay of the weights' moving average
  schedule: cosine
  optimizer: ${optimizer}

trainer:
  gradient_clip_val: 10.0
