optimiser:
  _target_: zoo.flight.planning.optimisers.ParticleSwarm
  population: 32
  evaluations: 480  # for each drone and cycle
  inertia: 0.6
  pull: 1.6  # cognitive and social acceleration coefficient
  scouts: 0.3  # fraction of the swarm that is resampled around the global best in each iteration
curve:
  _target_: zoo.flight.planning.curves.SplineCurve
