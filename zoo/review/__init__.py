"""`aerozoo review`: a local page to pick, check, correct and teach, on recorded footage."""
