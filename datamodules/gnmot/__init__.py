"""Association graphs, for `task=gnmot`."""
