defaults:
  - motion: constant_velocity
  - _self_

_target_: zoo.tracking.loop.default.DefaultLoop
interval: 3
sure: 0.85
found_above: 0.45
lost_below: 0.3
report_above: 0.75  # under this confidence, the state is lost
patience: 0.39
tighten: true  # shrink a clearly loose first box to its object
judge:  # the fitted weights; replace one with, for example, +loop.judge.candidate.bias=2
  _target_: zoo.tracking.loop.calibration.Calibration
  file: null  # from tools/fit_loop.py; null is the shipped one for the embedder
tuning:  # any field of the class, as in +loop.tuning.confirm_frames=5
  _target_: zoo.tracking.loop.tuning.Tuning
bank:
  _target_: zoo.tracking.loop.bank.Bank
  capacity: 20
  quality: 0.0
  ageing: 0.98
camera:  # null: no compensation
  _target_: zoo.tracking.camera.CameraMotion
  side: 320
  corners: 60
