_target_: zoo.tracking.loop.motion.PaperKalman
history: 7
process_noise: 0.01
measurement_noise: 1.0
