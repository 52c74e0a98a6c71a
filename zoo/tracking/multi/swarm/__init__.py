"""`association=swarm`: the association method for tiny objects and strong camera motion."""

from zoo.tracking.multi.swarm.tracker import SwarmTracker
from zoo.tracking.multi.swarm.tuning import Tuning

__all__ = ["SwarmTracker", "Tuning"]
