"""`aerozoo simulate`."""

import re
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from zoo import notices
from zoo.cli.options import Out, Overrides, Overwrite, Video

TRACKER = ("tracker=mamba", "loop=none")


def simulate(
    route: Annotated[Path, typer.Option(help="The subject's way: a table time,x,y,z.", show_default=False)],
    out: Out,
    overrides: Overrides = None,
    scene: Annotated[
        Path | None, typer.Option(help="A mesh or an .npz occupancy grid. Default: open ground.")
    ] = None,
    drones: Annotated[int, typer.Option(help="How many fly.")] = 3,
    seed: Annotated[int, typer.Option(help="The same seed gives the same flight.")] = 0,
    render: Annotated[
        bool, typer.Option("--render", help="Track in rendered views, with the words of `follow`.")
    ] = False,
    video: Video = True,
    overwrite: Overwrite = False,
) -> None:
    """Fly simulated drones that keep a subject in view. Overrides: planner=cpo, link.delay=0.3, ..."""
    import zoo
    from zoo.config import compose

    words, follower = overrides or [], None
    if render:
        own, keys = compose("simulate"), [re.split(r"[.=]", word.lstrip("+~"))[0] for word in words]
        theirs = [word for word, key in zip(words, keys, strict=True) if key not in own]
        words = [word for word in words if word not in theirs]
        # Of two choices for one group, Hydra takes the last.
        follower = partial(zoo.follower, *TRACKER, *theirs)
    options = {"drones": drones, "seed": seed, "follower": follower, "video": video, "overwrite": overwrite}
    report = zoo.simulate(scene, route, out, *words, **options)
    notices.print_devices()
    print(f"{out / 'report.json'}: {summary(report)}")


def summary(report: dict[str, Any]) -> str:
    """A flight's report in one line."""
    broken = [name for name, verdict in report["safety"].items() if verdict["breaches"]]
    error = "" if report["mean_error"] is None else f" (mean error {report['mean_error']:.3f} m)"
    return (
        f"subject lost in {report['lost']:.1%} of {report['steps']} steps, two or more views in "
        f"{report['two_views']:.1%}{error}; limits broken: {', '.join(broken) or 'none'}"
    )
