_target_: zoo.tracking.single.filters.csrdcf.CsrDcf
padding: 3.5
rate: 0.03
rounds: 4
