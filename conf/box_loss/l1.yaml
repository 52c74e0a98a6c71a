_target_: zoo.tasks.losses.l1_loss
_partial_: true
