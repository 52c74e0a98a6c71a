optimiser:
  _target_: zoo.flight.planning.optimisers.ParticleSwarm
  population: 32
  evaluations: 480  # for each drone and cycle
  inertia: 0.5
  pull: 1.5
curve:
  _target_: zoo.flight.planning.curves.SplineCurve
