"""The map files, read back by GDAL where it can, and the page in Chromium."""

import json
from contextlib import closing
from xml.etree import ElementTree

import numpy as np
import pytest
from pyproj import Geod
from rasterio.features import is_valid_geom, rasterize
from rasterio.transform import from_bounds

from zoo.geo.camera import STATE, Views, pinhole
from zoo.geo.geodesy import LocalFrame
from zoo.geo.maps.coverage import coverage, footprints
from zoo.geo.maps.features import Feature, MapContents, path_geometry
from zoo.geo.maps.geojson import write_geojson
from zoo.geo.maps.kml import write_kml
from zoo.geo.maps.page import write_page

FRAME = LocalFrame(-33.9, -70.6)
TEXT = "</script><img src=x onerror=alert(1)> & $title ]]> é\x01"
SQUARE = np.array([[0.0, 0], [100, 0], [100, 100], [0, 100]]) - 50
RING = [SQUARE * scale + shift for scale, shift in (((1, 0.2), (0, 40)), ((1, 0.2), (0, -40)))]
RING += [outline[:, ::-1] for outline in RING]


@pytest.fixture
def contents():
    line = path_geometry(FRAME, np.array([[0.0, 0], [10, 0], [20, 0], [20, 30]]))
    features = [
        Feature(TEXT, line, {"class": TEXT, "error": 6.0, "mean_speed": np.nan}),
        Feature("car 2", path_geometry(FRAME, np.full((3, 2), -20.0)), {"class": "car", "error": 4.0}),
    ]
    return MapContents(TEXT, features, [coverage(FRAME, RING)])


def signed_area(ring):
    return Geod(ellps="WGS84").polygon_area_perimeter(*np.transpose(ring))[0]


@pytest.mark.parametrize(
    "frame", [FRAME, LocalFrame(70, 20), LocalFrame(-16, 179.9999), LocalFrame(0, -179.9999)]
)
def test_coverage_has_its_hole_its_area_and_the_right_hand_rule(frame):
    feature = coverage(frame, RING)
    polygons = feature.geometry["coordinates"]
    rings = [ring for polygon in polygons for ring in polygon]
    assert is_valid_geom(feature.geometry) and all(ring[0] == ring[-1] for ring in rings)
    assert all(np.ptp(ring, axis=0).max() < 0.01 and np.abs(ring).max() <= 180 for ring in rings)
    assert [len(polygon) for polygon in polygons] == ([1, 1] if abs(frame.longitude) > 179 else [2])
    assert sum(map(signed_area, rings)) == pytest.approx(6400, rel=0.03)
    assert feature.properties["area"] == pytest.approx(6400, rel=0.03)


def test_gdal_draws_the_coverage_where_the_footprints_are():
    (south, west), (north, east) = FRAME.to_degrees(np.array([[-70.0, -70], [70, 70]]))
    drawn = rasterize(
        [coverage(FRAME, RING).geometry], (7, 7), transform=from_bounds(west, south, east, north, 7, 7)
    )
    assert np.array_equal(drawn, np.pad(np.pad(np.zeros((3, 3)), 1, constant_values=1), 1))


def test_footprints_end_short_of_the_horizon():
    states = np.zeros((3, STATE))
    states[:, 2], states[:, 4] = 50, np.radians([-90, -10, 40])
    views = Views(FRAME, np.zeros(3), states, np.zeros((3, STATE, STATE)))
    below, ahead = footprints(views, pinhole((600, 400), 24), None)
    assert np.ptp(below, axis=0) == pytest.approx([75, 50])
    assert np.hypot(*ahead.T).max() == pytest.approx(50 / np.tan(np.radians(5)))


def test_a_line_is_cut_at_the_antimeridian_and_may_return_to_its_start():
    first, second = path_geometry(LocalFrame(10, 180), np.array([[-50.0, -50], [50, 50]]))["coordinates"]
    assert first[-1] == pytest.approx([180, 10]) and second[0] == pytest.approx([-180, 10])
    assert len(path_geometry(FRAME, np.vstack([SQUARE, SQUARE[:1]]))["coordinates"]) == 5


def test_geojson_and_kml_hold_the_same_places_and_text(contents, tmp_path):
    write_geojson(tmp_path / "a.geojson", contents.features)
    line, point = json.loads((tmp_path / "a.geojson").read_text("utf-8"))["features"]
    assert line["properties"] == {"name": TEXT, "class": TEXT, "error": 6, "mean_speed": None}
    assert line["geometry"]["coordinates"][0] == [-70.6, -33.9] and point["geometry"]["type"] == "Point"
    assert Geod(ellps="WGS84").line_length(*np.transpose(line["geometry"]["coordinates"])) == pytest.approx(
        50, abs=0.05
    )
    write_kml(tmp_path / "a.kml", contents)
    root, names = ElementTree.parse(tmp_path / "a.kml"), {"": "http://www.opengis.net/kml/2.2"}
    mark = root.find(".//Placemark", names)
    pairs = mark.findtext("LineString/coordinates", namespaces=names).split()
    assert [list(map(float, pair.split(","))) for pair in pairs] == line["geometry"]["coordinates"]
    assert mark.findtext("name", namespaces=names) == TEXT.replace("\x01", "\ufffd")
    assert "<img" not in mark.findtext("description", namespaces=names)
    assert len(root.findall(".//Polygon/innerBoundaryIs/LinearRing", names)) == 1


@pytest.mark.slow
def test_the_page_keeps_text_as_text_and_loads_tiles_only_when_asked(chromium, contents, tmp_path):
    from playwright.sync_api import expect

    write_page(tmp_path / "map.html", contents)
    with closing(chromium.new_page()) as page:
        requests, errors = [], []
        page.route("http*://**/*", lambda route: route.abort())
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", errors.append)
        page.goto((tmp_path / "map.html").as_uri())
        assert (
            page.locator("#title").text_content() == page.locator("#list button").first.text_content() == TEXT
        )
        page.get_by_role("button", name="car 2").click()
        expect(page.locator("#details")).to_contain_text("4.0 m")
        page.locator("canvas").click(position={"x": 200, "y": 20})
        expect(page.locator("#details tr")).to_have_count(0)
        page.locator("canvas").click()  # the chosen result is at the centre
        expect(page.locator("#details")).to_contain_text("car")
        assert requests == [page.url] and not page.locator("img").count()

        page.fill("#server", "https://tiles.invalid/{z}/{x}/{y}.png")
        # The standard tile numbers of the result's position.
        latitude, longitude = np.radians(FRAME.to_degrees(np.full(2, -20.0)))
        x, y = 1 + longitude / np.pi, 1 - np.log(np.tan(latitude) + 1 / np.cos(latitude)) / np.pi
        with page.expect_request(f"https://tiles.invalid/19/{int(x * 2**18)}/{int(y * 2**18)}.png"):
            page.click("#load")
        expect(page.locator("#failure")).to_contain_text("did not load")
        assert not errors
