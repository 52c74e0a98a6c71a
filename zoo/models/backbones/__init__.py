"""Backbones, which map an image to feature maps at the strides that a model asks for."""
