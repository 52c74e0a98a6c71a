defaults:
  - tracker: mamba
  - loop: default
  - detector: yolox_nano
  - embedder: mobilenetv2
  - _self_

# Shipped detectors that replace `detector` for a subject that they see better. auto is all of them with the
# default detector, and none with another.
other_detectors: auto
