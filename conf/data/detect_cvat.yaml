# CVAT's own XML, for images or for video.
defaults:
  - detect/common
  - _self_

_target_: zoo.datamodules.detect.module.LabelledData
layout: cvat
root: ???
train: train
val: val
