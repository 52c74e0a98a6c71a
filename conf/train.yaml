defaults:
  - _self_
  - task: sot
  - scheduler: cosine
  - logger: csv
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

out: runs/${now:%Y-%m-%d_%H-%M-%S}
resume: null  # a run folder to resume
init: null  # a checkpoint whose network and weights a new run starts from
test: null  # a labelled set on which the best weights are scored at the end
overwrite: false
seed: 0

trainer:
  _target_: lightning.Trainer
  accelerator: auto
  devices: 1
  strategy: auto
  precision: auto  # bf16-mixed where the hardware has it, else 32-true
  max_epochs: 10
  max_steps: -1
  max_time: null
  limit_val_batches: null
  gradient_clip_val: null
  accumulate_grad_batches: 1
  deterministic: false
  log_every_n_steps: 10
  num_sanity_val_steps: 0
  reload_dataloaders_every_n_epochs: 1
  enable_progress_bar: true
  enable_model_summary: false

callbacks:
  progress:
    _target_: zoo.callbacks.save_progress.SaveProgress
    minutes: 10
  pictures:
    _target_: zoo.callbacks.prediction_images.PredictionImages
  speed:
    _target_: zoo.callbacks.speed.Speed
  learning_rate:
    _target_: lightning.pytorch.callbacks.LearningRateMonitor

hydra:
  output_subdir: null
  run:
    dir: ${out}
  sweep:
    dir: ${out}
  help:
    app_name: aerozoo train
