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
  max_acceleration: 4.0
  max_turn_degrees: 60.0
  max_turn_acceleration_degrees: 120.0
  min_distance: 3.0  # to the subject; a start needs a margin beyond it. 0 turns both off
  max_range: 100.0  # from where following started
  max_backward_speed: 2.0  # flying backward is blind; under a walker's 1.6 m/s the distance cannot be kept
  max_retreat: 30.0  # metres flown backward, less those flown forward since

stale: 0.75  # seconds after which a frame is too old to steer by
resume_within: 1.0  # seconds; a subject that is unseen for longer must be confirmed
silence: 2.0  # seconds after which an unresponsive client is disconnected
seed: 0  # of the simulated flight
