optimiser:
  _target_: zoo.flight.planning.optimisers.CrestedPorcupines
  population: 32
  evaluations: 480  # for each drone and cycle
  fewest: 0.3
  cycles: 1
  odour: 0.8
  convergence: 0.2
curve:
  _target_: zoo.flight.planning.curves.SplineCurve
