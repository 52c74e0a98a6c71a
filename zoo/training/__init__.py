"""The training runner, its run folders, and ablations."""
