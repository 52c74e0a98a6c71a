# The sets that tools/prepare_aerial.py writes, with rendered people and vehicles pasted in.
_target_: zoo.datamodules.aerial.module.AerialData
root: ???
val: ???  # a list of labelled sets, with the class person, vehicle or both
names: [person, vehicle]
max_side: 1664
size: 256
batch_size: 16
samples: 8000
val_samples: 300
plain_epochs: 0
workers: 0
painted: 0.22  # the weight of scenes with no real background
sets:  # share is a set's weight, and paste the probability of rendered objects on it
  hit_uav: {share: 0.2, paste: 0.3, zoom: [0.6, 1.3], thermal: true}
  kit_ais: {share: 0.15, paste: 0.5, zoom: [0.6, 1.7], degrees: 180}
  footage: {share: 0.27, paste: 0.7, zoom: [0.35, 1.2]}
  photos: {share: 0.07, paste: 0.6, zoom: [0.3, 1.0]}
  backgrounds: {share: 0.09, paste: 0.9, zoom: [0.25, 1.2], degrees: 20}
