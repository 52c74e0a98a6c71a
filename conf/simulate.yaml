defaults:
  - planner: pso
  - _self_

limits:
  _target_: zoo.flight.limits.Limits
  speed: 6.0  # m/s
  acceleration: 4.0  # m/s²
  turn_degrees: 120.0  # per second, for yaw and for the gimbal
  min_altitude: 2.0  # z, in metres
  max_altitude: 12.0
  clearance: 0.5  # from obstacles
  separation: 2.0  # between drones
  standoff: 3.0  # from the subject's predicted position
  closest: 2.0  # from the subject's true position, however it moves
  sight: 15.0  # maximum range at which a camera detects the subject
camera:
  _target_: zoo.flight.cameras.Intrinsics.ideal
  width: 1280
  height: 720
  view_degrees: 70.0  # horizontal
sampler:
  _target_: zoo.flight.planning.sampling.ViewpointSampler
  distance: 6.0  # the desired viewing range
noise:  # standard deviations, for each axis
  _target_: zoo.flight.simulation.sensors.SensorNoise
  pixels: 1.0
  position: 0.0  # of a drone's reported pose, in metres
  degrees: 0.0
  drift: 2.0  # correlation time of the pose error in seconds; 0 is white noise
link:
  _target_: zoo.flight.simulation.link.RadioLink
  delay: 0.0  # seconds, each way
  loss: 0.0  # probability of losing a packet, each way
dropout:
  drone: null  # counted from 0
  after: 20.0  # seconds
agility: [1.5, 1.5, 0.1]  # process noise along x, y and z: the velocity's change over one second, in m/s
starts: null  # [[x,y,z],...], one for each drone; null leaves them to the planner
