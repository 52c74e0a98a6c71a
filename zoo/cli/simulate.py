"""`aerozoo simulate`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from zoo import notices
from zoo.cli.options import Out, Overrides, Overwrite, Video

TRACKER = ("tracker=mamba", "loop=none")


def simulate(
    route: Annotated[Path, typer.Option(help="The subject's route: a table time,x,y,z.", show_default=False)],
    out: Out,
    overrides: Overrides = None,
    scene: Annotated[
        Path | None, typer.Option(help="A mesh or an .npz occupancy grid. Default: open ground.")
    ] = None,
    drones: Annotated[int, typer.Option(help="The number of drones.")] = 3,
    seed: Annotated[int, typer.Option(help="The same seed gives the same flight.")] = 0,
    render: Annotated[
        bool, typer.Option("--render", help="Track in rendered views, with the overrides of `follow`.")
    ] = False,
    video: Video = True,
    overwrite: Overwrite = False,
) -> None:
    """Fly simulated drones that keep a subject in view. Overrides: planner=cpo, link.delay=0.3, ..."""
    import zoo
    from zoo.config import compose, override_key, search_path_overrides

    overrides, follower = overrides or [], None
    if render:
        simulation = compose("simulate")
        tracking = [one for one in overrides if override_key(one).partition(".")[0] not in simulation]
        overrides = [one for one in overrides if one not in tracking] + search_path_overrides(tracking)
        # Of two choices for one group, Hydra takes the last.
        follower = partial(zoo.follower, *TRACKER, *tracking)
    options: dict[str, Any] = {
        "drones": drones,
        "seed": seed,
        "follower": follower,
        "video": video,
        "overwrite": overwrite,
    }
    report = zoo.simulate(scene, route, out, *overrides, **options)
    notices.print_devices()
    print(f"{out / 'report.json'}: {summary(report)}")


def summary(report: dict[str, Any]) -> str:
    """A flight's report in one line."""
    broken = [name for name, check in report["safety"].items() if check["breaches"]]
    error = "" if report["mean_error"] is None else f" (mean error {report['mean_error']:.3f} m)"
    return (
        f"subject lost in {report['lost']:.1%} of {report['steps']} steps, two or more views in "
        f"{report['two_views']:.1%}{error}; limits broken: {', '.join(broken) or 'none'}"
    )
