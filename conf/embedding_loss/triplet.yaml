_target_: zoo.tasks.losses.TripletLoss
margin: 0.3
