# What `aerozoo tune` searches when it is given no range: the lists of the classes that the config names.
SwarmTracker:
  - association.memory=tag(log,interval(0.3,6))
  - association.coast=interval(0,2)
  - association.min_score=interval(0.05,0.5)
  - association.tuning.neutral_score=interval(0.2,0.7)
  - association.tuning.confirming=interval(0.3,1.5)
  - association.tuning.faint_score=interval(0.1,0.6)
  - association.tuning.acceleration=tag(log,interval(0.004,0.06))
  - association.tuning.walk=tag(log,interval(0.004,0.06))
  - association.tuning.size_walk=tag(log,interval(0.0004,0.006))
  - association.tuning.centre_noise=tag(log,interval(0.4,2.5))
  - association.tuning.coast_gain=interval(3,12)
ByteTrack:
  - association.high_score=interval(0.2,0.8)
  - association.low_score=interval(0.02,0.2)
  - association.birth_score=interval(0.2,0.9)
  - association.min_iou=interval(0.02,0.4)
  - association.weak_iou=interval(0.1,0.7)
  - association.lost_frames=tag(log,int(interval(3,120)))
GnmotTracker:
  - association.min_score=interval(0.05,0.5)
  - association.birth_score=interval(0.2,0.9)
  - association.min_motion=tag(log,interval(0.005,0.5))
  - association.lost_frames=tag(log,int(interval(3,120)))
TemplateMatcher:
  - tracker.reach=tag(log,interval(0.4,3))
  - tracker.size_rate=interval(0.1,0.9)
  - tracker.momentum=interval(0,0.8)
  - tracker.memory=interval(0,0.8)
  - tracker.doubt=interval(0.05,0.6)
GoturnTracker:
  - tracker.size_rate=interval(0.02,0.8)
CsrDcf:
  - tracker.padding=interval(1.5,5)
  - tracker.rate=tag(log,interval(0.005,0.15))
Kcf:
  - tracker.window=interval(1.5,4)
  - tracker.rate=tag(log,interval(0.004,0.2))
Sam2Tracker:
  - tracker.context=interval(2,5)
  - tracker.agreement=interval(0.1,0.7)
  - tracker.offset=interval(0,1)
  - tracker.doubt=interval(0.2,0.8)
DefaultLoop:
  - loop.sure=interval(0.7,0.97)
  - loop.found_above=interval(0.35,0.7)
  - loop.lost_below=interval(0.1,0.35)
  - loop.patience=tag(log,interval(0.1,1.5))
