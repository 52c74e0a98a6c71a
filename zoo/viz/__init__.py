"""Drawing: boxes, trails and plots."""
