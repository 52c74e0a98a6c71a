_target_: zoo.tracking.single.goturn.GoturnTracker
weights: goturn  # a shipped name, a run folder, a checkpoint, or an ONNX export's folder
device: auto
size_rate: 0.2
