defaults:
  - fusion: robust
  - _self_

refine:
  _target_: zoo.flight.locating.refinement.Refiner
  max_offset: 30.0  # seconds by which a camera's clock may be off; 0 trusts the clocks
  poses: true  # correct orientations, positions and focal lengths where the subject's track shows them to be off
  max_miss: 0.5  # median degrees between a camera's rays and the subject, above which it is refused; or null

locator:
  _target_: zoo.flight.locating.locator.Locator
  fusion: ${fusion}
  refine: ${refine}
  pixels: 2.0  # minimum standard deviation of an observation; raised to match the ray residuals
  rate: null  # maximum positions per second; null is the fastest camera's rate
  max_gap: 0.25  # seconds between two observations across which a camera's ray is interpolated
  agility: 5.0  # process noise: standard deviation of the velocity's change over one second, in m/s
  gate: 8.0  # Mahalanobis distance from the prediction above which a two-view position is rejected; or null
  ahead: 0.0  # seconds; above 0, also predict the position that much later
  predictor: kalman  # or bspline
