optimiser:
  _target_: zoo.flight.planning.optimisers.CrestedPorcupineOptimiser
  population: 32
  evaluations: 480  # for each drone and cycle
  fewest: 0.3  # smallest population, as a fraction
  cycles: 1  # of population reduction
  odour: 0.8  # probability of the odour move among the two exploitation moves
  convergence: 0.2  # convergence factor of the physical attack move
curve:
  _target_: zoo.flight.planning.curves.SplineCurve
