# @package _global_
defaults:
  - /backbone: darknet_nano
  - /mixer: dwrfem
  - /pooling: null
  - /activation: null
  - /ffn: null
  - /data: rendered
  - /optimizer: adamw
  - /box_loss: l1
  - /class_loss: cross_entropy
  - shared/optimisation
  - _self_

model:
  _target_: zoo.models.goturn.Goturn
  backbone: ${backbone}
  size: 96
  context: 2.0
  width: 256
  pooling: ${oc.select:pooling,null}
  activation: ${oc.select:activation,null}
  ffn: ${oc.select:ffn,null}

task:
  _target_: zoo.tasks.goturn.GoturnTask
  box_loss: ${box_loss}
  class_loss: ${class_loss}

optimizer:
  lr: 1.5e-3

# Nearby frames, with the subject in the middle: the task cuts its own windows out of these.
data:
  batch_size: 32
  template_size: 160
  search_size: 160
  search_factor: 4.0
  max_gap: 4
  shift: 0.0
  zoom: 0.0
