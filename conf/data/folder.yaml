# NAME/groundtruth.txt beside a video or images, or NAME.mp4 beside NAME.txt.
# The other single-object data nodes build on this one.
_target_: zoo.datamodules.sot.module.PairData
root: ???
test_list: null
clips: null
clip_share: 0.15
unlabelled: null
objects: null
object_share: 0.4
batch_size: 16
steps: 100
val_steps: 8
workers: 0
seed: ${seed}
template_size: ${model.template_size}
search_size: ${model.search_size}
search_factor: ${model.search_factor}
figures: 0.5  # the fraction of pairs whose subject is a rendered figure
patches: 0.1  # the fraction whose subject is a background patch
occluded: 0.25
absent: 0.08
max_gap: 200
shift: 0.3
zoom: 0.18
stretch: 0.0
template_noise: 0.0
truncated: 0.0
near: 0.0  # the fraction of batches with a search window of half the side
