defaults:
  - csv

wandb:
  _target_: lightning.pytorch.loggers.WandbLogger
  project: aerozoo
  entity: null
  name: null  # if unset, the run folder's; in a sweep, the swept overrides
  group: null  # if unset, a sweep's folder
  tags: null  # if unset, the task and the nodes that the command chose
  id: null  # if unset, a new one, which resume= keeps
  log_model: true  # the best weights as an artifact, when training ends
  offline: false
