# @package _global_
defaults:
  - /embedder: mobilenetv2
  - /data: reid_rendered
  - /optimizer: adamw
  - _self_

model:
  _target_: zoo.models.embedder.Embedder
  name: ${embedder.name}
  size: ${embedder.size}
  pretrained: true

task:
  _target_: zoo.tasks.reid.ReidTask
  temperature: 0.1
  illumination: 1.0  # 0: no adversarial illumination
  optimizer: ${optimizer}
