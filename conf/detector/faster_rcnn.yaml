_target_: zoo.detection.faster_rcnn.FasterRcnnDetector
weights: null  # a checkpoint, a run folder or an export
threshold: 0.05
classes: null
tile: null
