"""Readers of the positions and angles that drones record."""
