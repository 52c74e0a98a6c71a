"""Detection labels and results, a module for each format. `layouts` picks the reader for a folder."""
