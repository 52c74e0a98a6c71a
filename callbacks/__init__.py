"""Lightning callbacks: checkpoints, weight averaging, prediction images and progress."""
