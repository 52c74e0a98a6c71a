defaults:
  - detector: auto
  - association: swarm
  - _self_

classes: null  # the classes to report, by name or number: drone, or [drone,bird]; null is all
threshold: null  # the detection score that starts a track; null is the association's own, which swarm learns
