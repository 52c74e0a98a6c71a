_target_: zoo.tasks.losses.ContrastiveLoss
temperature: 0.1
