# @package _global_
model:
  _target_: zoo.models.detectors.yolox.YOLOX
  strides: [4, 8, 16, 32]
  width: 32
  neck_depth: 1
  head_depth: 1
  pooling: ${oc.select:pooling,null}
  activation: ${oc.select:activation,null}
  ffn: ${oc.select:ffn,null}

task:
  _target_: zoo.tasks.detect.YoloxTask
  l1_epochs: ${data.plain_epochs}
  nms: ${detector.nms}
  box_loss: ${box_loss}
  class_loss: ${class_loss}
