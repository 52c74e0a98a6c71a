defaults:
  - fusion: robust
  - _self_

locator:
  _target_: zoo.flight.locating.locator.Locator
  fusion: ${fusion}
  pixels: 2.0  # minimum standard deviation of an observation; raised to match the ray residuals
  rate: null  # maximum positions per second; null is the fastest camera's rate
  max_gap: 0.25  # seconds between two observations across which a camera's ray is interpolated
  agility: 5.0  # process noise: standard deviation of the velocity's change over one second, in m/s
  gate: 8.0  # Mahalanobis distance from the prediction above which a two-view position is rejected; or null
  ahead: 0.0  # seconds; above 0, also predict the position that much later
  predictor: kalman  # or bspline
