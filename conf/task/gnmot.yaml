# @package _global_
defaults:
  - /data: gnmot_rendered
  - /optimizer: adamw
  - /class_loss: cross_entropy
  - shared/optimisation
  - _self_

model:
  _target_: zoo.models.gnmot.Gnmot
  width: 32
  rounds: 3
  crop: 16

task:
  _target_: zoo.tasks.gnmot.GnmotTask
  class_loss: ${class_loss}

optimizer:
  lr: 5e-3

trainer:
  precision: 32-true  # the layers are too narrow to gain from bf16
