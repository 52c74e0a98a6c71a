_target_: zoo.tasks.schedules.step
_partial_: true
warmup: 0.03  # as a fraction of all steps
milestones: [0.8]  # as fractions of all steps
gamma: 0.1
