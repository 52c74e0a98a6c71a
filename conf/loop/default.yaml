defaults:
  - motion: constant_velocity
  - _self_

_target_: zoo.tracking.loop.default.DefaultLoop
interval: 3
sure: 0.95
found_above: 0.7
lost_below: 0.3
patience: 0.35
judge:
  _target_: zoo.tracking.loop.judge.Judge
  identity: 0.52
  tracker: 1.15
  detected: 1.2
  undetected: -0.8
  distance: -1.2
  vagueness: -1.2
  resize: -0.3
  unbroken: 0.0
  bias: 5.0
bank:
  _target_: zoo.tracking.loop.bank.Bank
  capacity: 20
  quality: 0.0
  ageing: 0.98
camera:  # null: no compensation
  _target_: zoo.tracking.camera.CameraMotion
  side: 320
  corners: 60
