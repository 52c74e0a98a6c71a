_target_: zoo.tracking.multi.swarm.SwarmTracker
memory: 2.0  # seconds for which a lost object keeps its ID
coast: 1.0  # the most seconds for which a missed object's predicted box is reported
min_score: 0.1
appearance: true  # also match by colour, for boxes of 16 px or more
camera:  # null: take the camera's motion from the boxes alone
  _target_: zoo.tracking.camera.CameraMotion
tuning:  # any field of Tuning, as +association.tuning.confirming=0.6
  _target_: zoo.tracking.multi.swarm.Tuning
