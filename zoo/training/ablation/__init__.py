"""`aerozoo ablate`: the plan of its runs, one run's job, and the report."""
