"""Lightning data modules, in a folder for each kind of training batch."""
