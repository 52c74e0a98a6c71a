_target_: zoo.tracking.single.template.TemplateMatcher
weights: mamba_tracker  # a shipped name, a run folder, a checkpoint, or an ONNX export's folder
device: auto
reach: 1.0  # standard deviation of the motion prior, in subject sizes
size_rate: 0.4  # update rate of the box size
size_gain: 1.0  # corrects a network's bias in box size
momentum: 0.3  # share of the last displacement that is extrapolated
memory: 0.45  # weight of the latest template against the first
interval: 5  # the fewest frames between template updates
doubt: 0.3  # confidence below which the search window stays
near: 0.8  # confidence from which the window's centre is enough
