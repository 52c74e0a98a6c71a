"""Synthetic, seeded scenes with ground truth, for training data, demos and tests."""
