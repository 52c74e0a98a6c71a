defaults:
  - follow
  - pose: none
  - _self_

controller:
  _target_: zoo.live.control.Controller
  delay: 0.764  # seconds from a command to the image that shows the drone begin to obey it
  view_degrees: 70.0  # the camera's, from left to right
  subject_size: 1.0  # √(width·height) in metres; 1 is a person, and the safe guess for larger things
  height_weight: 1.0  # 0.5 judges distance by the box's area, as the paper does; 1 by its height alone
  max_speed: 3.0
  max_acceleration: 2.0
  max_turn_degrees: 60.0
  max_turn_acceleration_degrees: 120.0

stale: 0.75  # seconds after which a frame steers no more
silence: 2.0  # seconds after which a client that does not answer has gone
seed: 0  # of the simulated flight
