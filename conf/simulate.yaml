defaults:
  - planner: pso
  - _self_

limits:
  _target_: zoo.flight.limits.Limits
  speed: 6.0  # m/s
  acceleration: 4.0  # m/s²
  turn_degrees: 120.0  # a second, for yaw and for the gimbal
  min_altitude: 2.0  # z, in metres
  max_altitude: 12.0
  clearance: 0.5  # from obstacles
  separation: 2.0  # between drones
  standoff: 3.0  # from where the subject is expected
  closest: 2.0  # from the subject itself, whatever it does
  sight: 15.0  # how far a camera sees it
camera:
  _target_: zoo.flight.cameras.Intrinsics.ideal
  width: 1280
  height: 720
  view_degrees: 70.0  # horizontal
sampler:
  _target_: zoo.flight.planning.sampling.Sampler
  distance: 6.0  # the wanted viewing range
noise:  # standard deviations, for each axis
  _target_: zoo.flight.simulation.sensors.Noise
  pixels: 1.0
  position: 0.0  # of a drone's reported pose, in metres
  degrees: 0.0
  drift: 2.0  # the seconds over which a pose error changes; 0 draws it anew at each step
link:
  _target_: zoo.flight.simulation.link.Radio
  delay: 0.0  # seconds, each way
  loss: 0.0  # the share of packets, each way
dropout:
  drone: null  # counted from 0
  after: 20.0  # seconds
agility: [1.5, 1.5, 0.1]  # how far the subject's velocity wanders in a second, in m/s along x, y and z
starts: null  # [[x,y,z],...], one for each drone; null leaves them to the planner
