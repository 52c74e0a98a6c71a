# The tracker alone.
_target_: zoo.tracking.loop.base.OpenLoop
lost_below: 0.5
