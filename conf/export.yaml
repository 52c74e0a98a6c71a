defaults:
  - embedder: mobilenetv2  # what checkpoint=embedder means
  - _self_

checkpoint: ???  # a shipped name, a run folder, a .safetensors or .ckpt file, or embedder
format: onnx  # or bmodel
chip: null  # for a bmodel: bm1684 if unset, or bm1684x
precision: f32  # or int8; on bm1684x also f16 and bf16
calibration: null  # a video, or a folder of videos or images; int8 needs it, and any export is checked on it
size: null  # a fixed [width, height] for a model such as YOLOX; a bmodel's is [640, 512] if unset
out: ???
overwrite: false
