"""One module per command, from a source to a result folder. To add a result file, see its `FILES`."""
