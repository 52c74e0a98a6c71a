"""Networks as plain `nn.Module`s, and the metadata with which they describe themselves."""
