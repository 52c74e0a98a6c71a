_target_: zoo.tasks.schedules.constant
_partial_: true
warmup: 0.03  # as a fraction of the run
