# @package _global_
model:
  _target_: zoo.models.detectors.faster_rcnn.FasterRCNN
  width: 256
  anchors: [16, 32, 64, 128, 256]
  regions: 512
  proposals: 1000
  pooling: ${oc.select:pooling,null}
  activation: ${oc.select:activation,null}
  ffn: ${oc.select:ffn,null}

task:
  _target_: zoo.tasks.detect.FasterRcnnTask
