"""Lightning modules: each task's loss and validation metrics around a network."""
