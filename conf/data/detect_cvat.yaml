# CVAT's XML "for images".
defaults:
  - detect/common
  - _self_

_target_: zoo.datamodules.detect.module.LabelledData
layout: cvat
root: ???
train: train
val: val
