_target_: zoo.tracking.single.mil.Mil
