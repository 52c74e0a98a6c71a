"""The map files of a result folder."""

import numpy as np

from zoo.geo.camera import Views
from zoo.geo.maps.coverage import coverage
from zoo.geo.maps.features import Feature, MapContents, path_geometry
from zoo.geo.maps.geojson import write_geojson
from zoo.geo.maps.kml import write_kml
from zoo.geo.maps.page import write_page
from zoo.io.result_folder import ResultFiles
from zoo.structures.boxes import Array

FILES = GEOJSON, KML, COVERAGE, PAGE = "tracks.geojson", "tracks.kml", "coverage.geojson", "map.html"


def write_maps(
    paths: ResultFiles, title: str, features: list[Feature], views: Views, outlines: list[Array]
) -> bool:
    """Write `FILES`, unless no view shows the ground, and say whether. `outlines` are the footprints."""
    covered = coverage(views.frame, outlines)
    if covered is None and not features:
        return False
    flown = views.states[:, :2]
    context = [covered] if covered else []
    context.append(Feature("Flight", path_geometry(views.frame, flown[np.isfinite(flown[:, 0])]), {}))
    contents = MapContents(title, features, context)
    write_geojson(paths[GEOJSON], features)
    write_geojson(paths[COVERAGE], context)
    write_kml(paths[KML], contents)
    write_page(paths[PAGE], contents)
    return True
