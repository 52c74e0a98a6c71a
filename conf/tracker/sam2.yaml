# Needs the extra: pip install 'aerozoo[sam2]'
_target_: zoo.tracking.single.sam2.Sam2Tracker
weights: facebook/sam2.1-hiera-tiny  # a name on the Hugging Face hub, or a folder that save_pretrained wrote
device: auto
precision: auto  # or f32, int8
size: 192
context: 3.5
memories: 3
spacing: 3
interval: 2
agreement: 0.3
offset: 0.7
doubt: 0.5
refiner: mamba_tracker  # regresses a box at the mask; null keeps the mask's own
refinement: 0.5
