_target_: torchvision.ops.complete_box_iou_loss
_partial_: true
