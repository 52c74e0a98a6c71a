"""Long-term tracking loops, which verify a short-term tracker and re-detect a lost subject."""
