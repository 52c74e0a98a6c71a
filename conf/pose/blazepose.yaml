# Google's BlazePose, on the people that the detector finds. Needs the extra `gesture`.
model:
  _target_: zoo.detection.blazepose.BlazePose
  weights: blazepose  # downloaded on first use, or one of MediaPipe's pose_landmark_*.tflite files
  threshold: 0.5
  min_height: 48  # in pixels
  max_people: 8  # the tallest are examined
