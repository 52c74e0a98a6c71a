# UAV-benchmark-S/NAME/, and UAV-benchmark-SOT_v1.0/anno/NAME_gt.txt
defaults:
  - folder
