# Any single-object layout, MDMT, or MOTChallenge's NAME/gt/gt.txt beside images.
_target_: zoo.datamodules.reid.module.IdentityData
root: ???
test_list: null
identities: 16
views: 4
figures: 0.5
size: ${model.size}
steps: 100
workers: 0
seed: ${seed}
