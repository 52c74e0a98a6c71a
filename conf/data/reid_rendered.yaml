# Rendered walkers and vehicles: no download.
defaults:
  - reid
  - _self_

root: null
