"""Decoding and encoding: video files, image folders and live streams."""
