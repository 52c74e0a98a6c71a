_target_: torchvision.ops.distance_box_iou_loss
_partial_: true
