# @package _global_
# The preset of the shipped goturn checkpoint. Set data.root and data.clips.
defaults:
  - override /task: goturn
  - override /data: folder

data:
  steps: 500
  val_steps: 16

trainer:
  max_epochs: 9
