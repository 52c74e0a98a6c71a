"""Array operations that several layers share: image crops and assignment."""
