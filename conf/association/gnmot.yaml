_target_: zoo.tracking.multi.gnmot.GnmotTracker
weights: gnmot  # a shipped name, a checkpoint, a run folder or an ONNX export
device: onnx  # its graphs are too small for a GPU
appearance: 0.3  # its weight in the score; 0, or a source without images, runs on motion alone
min_score: 0.1
birth_score: 0.6
min_motion: 0.05  # the motion graph's minimum probability for a match
lost_frames: 25
