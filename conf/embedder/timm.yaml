_target_: zoo.tracking.loop.embedding.NetworkEmbedder
name: mobilenetv3_small_100.lamb_in1k  # any timm model with pretrained weights
size: 64
weights: null  # in its place: a run folder, a checkpoint or an export of task=reid
device: auto
