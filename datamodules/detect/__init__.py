"""Labelled images and mosaic augmentation, for `task=detect`."""
