defaults:
  - fusion: robust
  - _self_

locator:
  _target_: zoo.flight.locating.locator.Locator
  fusion: ${fusion}
  pixels: 2.0  # the least noise of an observation; more is read from how far the rays miss
  rate: null  # the most positions a second; null is the fastest camera's rate
  max_gap: 0.25  # seconds between two observations across which a camera's ray is interpolated
  agility: 5.0  # how far the subject's velocity wanders in a second, in m/s
  gate: 8.0  # a position from two rays, this many standard deviations off the track, is left out; or null
  ahead: 0.0  # seconds; above 0, also predict the position that much later
  predictor: kalman  # or bspline
