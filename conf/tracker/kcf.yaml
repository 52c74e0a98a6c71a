_target_: zoo.tracking.single.filters.kcf.Kcf
window: 2.5
rate: 0.02
