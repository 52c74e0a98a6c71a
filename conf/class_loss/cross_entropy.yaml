_target_: zoo.tasks.losses.cross_entropy
_partial_: true
