# Sequences in MOTChallenge's layout, such as UAVSwarm's train folder. data.scenes=N adds rendered swarms.
_target_: zoo.datamodules.gnmot.module.GraphData
root: ???
scenes: 0
repeats: 4
pictures: 300  # frames of each sequence that train the appearance graph
batch_size: 16
steps: 400
crop: ${model.crop}
seed: ${seed}
