_target_: zoo.detection.yolox.YoloxDetector
weights: drone  # a shipped name, a checkpoint, a run folder, an export, or an ONNX file of Megvii's
threshold: 0.05
nms: 0.45
classes: null
size: null  # the longer side to which images are resized; null is the network's own
tile: auto
