_target_: zoo.detection.faster_rcnn.FasterRcnnDetector
weights: null  # a checkpoint, a run folder or an export
threshold: 0.05
nms: null  # an IoU threshold across classes, after the network's own 0.5 within each
classes: null
tile: null
