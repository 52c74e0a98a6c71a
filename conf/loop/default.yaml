defaults:
  - motion: constant_velocity
  - _self_

_target_: zoo.tracking.loop.default.DefaultLoop
interval: 3
sure: 0.93
found_above: 0.7
lost_below: 0.3
patience: 0.19
judge:
  _target_: zoo.tracking.loop.judge.Judge
  identity: 0.52
  tracker: 0.9
  detected: 0.8
  undetected: -1.2
  distance: -1.0
  vagueness: -1.0
  resize: -0.7
  unbroken: 0.3
  bias: 4.3
bank:
  _target_: zoo.tracking.loop.bank.Bank
  capacity: 20
  quality: 0.0
  ageing: 0.98
camera:  # null: no compensation
  _target_: zoo.tracking.camera.CameraMotion
  side: 320
  corners: 60
