defaults:
  - follow
  - pose: none
  - _self_

controller:
  _target_: zoo.live.control.FollowController
  delay: 0.764  # dead time in seconds, from a command to the first image that shows the drone's response
  view_degrees: 70.0  # the camera's horizontal field of view
  subject_size: 1.0  # √(width·height) in metres; 1 is a person, and the safe guess for larger things
  height_weight: 1.0  # 0.5 estimates distance from the box's area, as the paper does; 1 from its height alone
  max_speed: 3.0
  max_acceleration: 2.0
  max_turn_degrees: 60.0
  max_turn_acceleration_degrees: 120.0

stale: 0.75  # seconds after which a frame is too old to steer by
silence: 2.0  # seconds after which an unresponsive client is disconnected
seed: 0  # of the simulated flight
