"""`aerozoo tune`: a search of a tracker's settings, with a check on held-out frames."""
