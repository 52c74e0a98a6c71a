"""Label formats and benchmark layouts, with a folder for each task."""
