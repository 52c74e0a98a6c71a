model:
  _target_: zoo.detection.poses.UltralyticsPoses
  weights: yolo11n-pose.pt  # downloaded by Ultralytics on first use
  size: 640
  threshold: 0.3
  device: auto
