"""Multi-object labels and results. `labels.read_labels` picks the parser for a label file by its suffix."""
