_target_: zoo.flight.triangulation.RobustEstimate
gate: 8.0  # a ray that misses by more standard deviations is left out
