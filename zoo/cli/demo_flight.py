"""The demo's flight: three simulated drones keep a subject in view in a wood."""

from pathlib import Path


def flight_demo(folder: Path) -> str:
    """Fly into `folder`, replacing an earlier demo there. Returns a one-line summary."""
    from zoo.cli.simulate import summary
    from zoo.io.result_folder import Output
    from zoo.pipelines.simulate import simulate
    from zoo.scenes.places import place

    with Output(folder, "demo", ["scene.obj", "route.csv"], overwrite=True).open() as paths:
        place("wood", seed=0, seconds=15).write(paths["scene.obj"], paths["route.csv"])
    report = simulate(folder / "scene.obj", folder / "route.csv", folder, overwrite=True)
    return f"Flew three simulated drones through a wood: {summary(report)}. See {folder / 'video.mp4'}"
