_target_: zoo.flight.triangulation.MedianOfMidpoints
