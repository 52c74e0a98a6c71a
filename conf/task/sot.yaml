# @package _global_
defaults:
  - /backbone: mamba
  - /mixer: dwrfem
  - /pooling: mixsppf
  - /activation: ditac
  - /ffn: kan
  - /data: rendered
  - /optimizer: muon
  - /box_loss: giou
  - /class_loss: cross_entropy
  - shared/optimisation
  - _self_

model:
  _target_: zoo.models.template.TemplateTracker
  backbone: ${backbone}
  pooling: ${pooling}
  activation: ${activation}
  ffn: ${ffn}
  template_size: 128
  search_size: 256
  search_factor: 5.0
  widths: [64, 96, 128]
  depths: [1, 1, 1]
  embedding: 32

task:
  _target_: zoo.tasks.sot.SotTask
  # Loss weights. `place` weighs the class_loss of the subject's position, and `giou` the box_loss.
  weights: {place: 1.0, giou: 2.0, l1: 5.0, match: 0.5, roughness: 0.1, teacher: 3.0, mask: 0.0}
  teacher: null  # a pretrained timm network to distil into the backbone
  norm_window: whole  # or near: the search window whose batches set the batch norms' statistics
  box_loss: ${box_loss}
  class_loss: ${class_loss}

trainer:
  gradient_clip_val: 5.0
