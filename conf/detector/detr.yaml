_target_: zoo.detection.detr.DetrDetector
weights: facebook/detr-resnet-50
threshold: 0.5
nms: null  # an IoU threshold; DETR is trained to need none
classes: null
tile: null
