_target_: torchvision.ops.generalized_box_iou_loss
_partial_: true
