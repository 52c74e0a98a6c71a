"""Sophgo's compiler toolchain, and running bmodels on a board or in the simulator."""
