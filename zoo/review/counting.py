"""Counts of the corrected tracks."""

from zoo.analytics.counting import Crossing, count_rows, find_crossings
from zoo.review.camera import Camera
from zoo.review.contents import Contents
from zoo.structures.boxes import Array


def count(
    contents: Contents, camera: Camera, times: Array
) -> tuple[list[Crossing], list[tuple[str, str, str, int]]]:
    """The crossings, and the rows of `counts.csv`."""
    if not (regions := camera.regions(contents)):
        return [], []
    table = contents.table(times)
    frames = set(table.rows.frames.tolist()) if camera.moves(contents) else ()
    crossings = find_crossings(table, regions, {one: camera.to_first(contents, one) for one in frames})
    return crossings, count_rows(crossings, regions, {one: info.label for one, info in contents.info.items()})
