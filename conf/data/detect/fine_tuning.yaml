# @package data
# With init=, these replace the values of common.yaml, for a small set and a few minutes. Short epochs validate
# often, and more background and a wider range of scales make up for the few images.
batch_size: 4
samples: 1200
augmentation:
  size: 288
  mosaic: 0.7
  mixup: 0.0
  focus: 0.6
  zoom: 1.5
  wide_zoom: 0.3
  clutter: 0.2
