_target_: zoo.tracking.single.template.TemplateMatcher
weights: mamba_tracker  # a shipped name, a run folder, a checkpoint, or an ONNX export's folder
device: auto
reach: 1.0
size_rate: 0.4
momentum: 0.3
memory: 0.45
doubt: 0.3
near: 0.8
