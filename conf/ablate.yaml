defaults:
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

out: ???
score: null  # the labelled sequences to score on; data.root's val folder if unset
seeds: 3  # of the baseline, which is a row of every table
only: null  # a list of the rows to run beside it

# Each row's training overrides (`words`), and the paper's table, AP and FPS.
rows:
  baseline: {words: "", table: 1-5, paper_ap: 0.841, paper_fps: 95}
  resnet18: {words: backbone=resnet18, table: 1, paper_ap: 0.791, paper_fps: 85}
  resnet50: {words: backbone=resnet50, table: 1, paper_ap: 0.838, paper_fps: 35}
  dwconv: {words: mixer=dwconv, table: 2, paper_ap: 0.811, paper_fps: 103}
  no_pooling: {words: pooling=none, table: 3, paper_ap: 0.824, paper_fps: 95}
  hardswish: {words: activation=hardswish, table: 4, paper_ap: 0.829, paper_fps: 95}
  mlp: {words: ffn=mlp, table: 5, paper_ap: 0.832, paper_fps: 95}

run: ???  # what the sweep varies: ROW-SEED

hydra:
  mode: MULTIRUN
  output_subdir: null
  sweep:
    dir: ${out}
    subdir: ${run}
