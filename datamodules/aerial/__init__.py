"""The training data of the `aerial` detector: a few real sets, and rendered objects pasted into them."""
