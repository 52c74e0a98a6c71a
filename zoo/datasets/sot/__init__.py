"""Single-object labels and results. A benchmark layout is one function and one line in `layouts.LAYOUTS`."""
