"""From checked tracks to a fine-tuned detector."""
