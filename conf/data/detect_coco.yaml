defaults:
  - detect/common
  - _self_

_target_: zoo.datamodules.detect.module.LabelledData
layout: coco
root: ???
train: train  # a JSON file under root, or a split's name
val: val
