"""The types that every layer passes around: frames, boxes, detections, tracks and rows."""
