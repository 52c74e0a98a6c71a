_target_: zoo.tasks.losses.FocalLoss
gamma: 2.0
