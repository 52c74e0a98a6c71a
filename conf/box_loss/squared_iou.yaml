_target_: zoo.tasks.losses.iou_loss
_partial_: true
power: 2
