"""Multi-object labels and results. `labels` picks the reader for a file."""
