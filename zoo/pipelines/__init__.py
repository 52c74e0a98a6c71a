"""A source goes in, and a result folder comes out. Each module lists its result files in `FILES`."""
