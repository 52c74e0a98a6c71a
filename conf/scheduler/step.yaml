_target_: zoo.tasks.schedules.step
_partial_: true
warmup: 0.03  # as a fraction of the run
milestones: [0.8]  # as fractions of the run
gamma: 0.1
