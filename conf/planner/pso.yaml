optimiser:
  _target_: zoo.flight.planning.optimisers.ParticleSwarm
  population: 32
  evaluations: 480  # for each drone and cycle
  inertia: 0.6
  pull: 1.6
  scouts: 0.3
curve:
  _target_: zoo.flight.planning.curves.SplineCurve
