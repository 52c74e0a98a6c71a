_target_: zoo.tracking.loop.motion.ConstantVelocity
agility: 500
