_target_: zoo.tracking.single.filters.csrdcf.CsrDcf
padding: 3.0
rate: 0.02
rounds: 4
