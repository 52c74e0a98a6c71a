"""Detection labels and results. A label format is one module here and one line in `layouts.LAYOUTS`."""
