# The closed-loop paper's loop. A value marked "ours" is one that the paper does not give.
defaults:
  - motion: paper
  - _self_

_target_: zoo.tracking.loop.paper.PaperLoop
exists: 0.5
filters:
  _target_: zoo.tracking.loop.paper.Filters
  confidence: 0.5
  aspect: [0.2, 5]
bank:
  _target_: zoo.tracking.loop.bank.Bank
  capacity: 20
  quality: 0.6  # ours
  ageing: 0.98  # ours
score:
  _target_: zoo.tracking.loop.paper.Score
  weights: [0.4, 0.3, 0.2, 0.1]
  decay: 15
  spread: 1.0  # ours
  steepness: 5.0  # ours
interval:
  _target_: zoo.tracking.loop.paper.Interval
  agreement: 0.6
  multiplier: 5
  shortest: 10
