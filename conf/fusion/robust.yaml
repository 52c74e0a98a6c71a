_target_: zoo.flight.triangulation.RobustTriangulator
gate: 8.0  # a ray whose residual exceeds this many standard deviations is an outlier
