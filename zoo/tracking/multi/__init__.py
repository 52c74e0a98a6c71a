"""Multi-object tracking: the association methods, which link detections into tracks."""
