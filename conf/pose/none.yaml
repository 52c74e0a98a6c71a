# No start by gesture.
model: null
