# Chosen with tools/benchmarks/short_term.py, on its three validation sets.
defaults:
  - mamba
  - _self_

weights: mamba_hybrid
size_rate: 0.7
size_gain: 1.04
memory: 0.3
near: 0.6
