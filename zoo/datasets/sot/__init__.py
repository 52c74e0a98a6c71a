"""Single-object labels and results. `layouts` finds a benchmark's sequences."""
