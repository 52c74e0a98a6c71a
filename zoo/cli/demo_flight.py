"""The demo's flight: three simulated drones keep a subject in view in a wood."""

from pathlib import Path


def flight_demo(folder: Path) -> str:
    """Fly into `folder`, replacing an earlier demo there. Returns a line for the user."""
    from zoo.cli.simulate import summary
    from zoo.flight.simulation.run import simulate
    from zoo.scenes.places import place

    report = simulate(*place("wood", seed=0, seconds=15).save(folder), folder, overwrite=True)
    return f"Flew three simulated drones through a wood: {summary(report)}. See {folder / 'video.mp4'}"
