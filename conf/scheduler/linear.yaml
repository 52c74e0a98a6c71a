_target_: zoo.tasks.schedules.linear
_partial_: true
warmup: 0.03  # as a fraction of the run
final: 0.01  # the last rate, as a fraction of the peak
