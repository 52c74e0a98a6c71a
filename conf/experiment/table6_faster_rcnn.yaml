# @package _global_
# The UAVSwarm paper's Table 6: Faster R-CNN on an ImageNet ResNet-50 at 640 px.
defaults:
  - override /task: detect
  - override /detector: faster_rcnn
  - override /backbone: resnet50
  - override /data: detect_uavswarm
  - override /optimizer: sgd

backbone:
  pretrained: true
task:
  backbone_lr_scale: 1
data:
  max_side: 640
  samples: 6844
  augmentation:
    size: 640
    mosaic: 0.0
    mixup: 0.0
optimizer:
  lr: 0.01  # 0.02 for a batch of 16
trainer:
  max_epochs: 26
