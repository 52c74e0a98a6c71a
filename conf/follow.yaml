defaults:
  - tracker: mamba
  - loop: default
  - detector: yolox_nano
  - embedder: mobilenetv2
  - _self_
