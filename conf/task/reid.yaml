# @package _global_
defaults:
  - /embedder: mobilenetv2
  - /data: reid_rendered
  - /optimizer: adamw
  - /embedding_loss: contrastive
  - shared/optimisation
  - _self_

model:
  _target_: zoo.models.embedder.Embedder
  name: ${embedder.name}
  size: ${embedder.size}
  pretrained: true

task:
  _target_: zoo.tasks.reid.ReidTask
  embedding_loss: ${embedding_loss}
  illumination: 1.0  # 0: no adversarial illumination
