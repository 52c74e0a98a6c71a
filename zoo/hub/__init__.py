"""Where weights come from: shipped checkpoints, the registry of downloads, and the catalogue."""
