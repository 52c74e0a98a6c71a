# @package data
names: null  # the classes to learn; by default, those of the training labels
max_side: null  # shrink images to this longer side, in training and in use
batch_size: 8
samples: 8000
val_samples: 300
plain_epochs: 1
workers: 0
augmentation:
  size: 192
  mosaic: 0.85
  mixup: 0.2
  focus: 0.75  # the fraction of crops that are placed on an object
  zoom: 1.25
  wide_zoom: 0.12  # the fraction of crops that are zoomed by 0.5 to 3 instead
  degrees: 10.0
  colour: 1.0
  clutter: 0.0  # the fraction of the crops not on an object that show synthetic clutter
