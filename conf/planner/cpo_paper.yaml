optimiser:
  _target_: zoo.flight.planning.optimisers.PaperPorcupineOptimiser
  population: 32
  evaluations: 480  # for each drone and cycle
  # The paper gives none of these values.
  explore: 0.5
  alpha: 0.5
  beta: 0.5
  gamma: 0.5
curve:
  _target_: zoo.flight.planning.curves.DubinsCurve
