"""KML 2.2, with everything clamped to the ground."""

import html
import re
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from zoo.geo.maps.features import Feature, Geometry, MapContents

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_STYLES = {"result": ("ff1c5ee6", "3"), "context": ("ffc44f0a", "1.5")}  # alpha, blue, green, red; width


def write_kml(path: Path, contents: MapContents) -> None:
    """A folder of the tracks or objects, and one of the flight."""
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = SubElement(root, "Document")
    _add(document, "name", contents.title)
    for name, (colour, width) in _STYLES.items():
        style = SubElement(document, "Style", id=name)
        line = SubElement(style, "LineStyle")
        _add(line, "color", colour)
        _add(line, "width", width)
        _add(SubElement(style, "PolyStyle"), "color", "30" + colour[2:])
        # The default balloon would render the name and the data as HTML.
        _add(SubElement(style, "BalloonStyle"), "text", "$[description]")
    for name, look, features in (
        ("Results", "result", contents.features),
        ("Flight", "context", contents.context),
    ):
        folder = SubElement(document, "Folder")
        _add(folder, "name", name)
        for feature in features:
            _add_placemark(folder, feature, look)
    indent(root)
    ElementTree(root).write(path, "utf-8", xml_declaration=True)


def _add_placemark(folder: Element, feature: Feature, style: str) -> None:
    values = {key: str(value) for key, value in feature.values().items() if value is not None}
    mark = SubElement(folder, "Placemark")
    _add(mark, "name", feature.name)
    lines = [feature.name, *(f"{key}: {value}" for key, value in values.items())]
    _add(mark, "description", "<br>".join(map(html.escape, lines)))
    _add(mark, "styleUrl", f"#{style}")
    data = SubElement(mark, "ExtendedData")
    for key, value in values.items():
        _add(SubElement(data, "Data", name=key), "value", value)
    _add_geometry(mark, feature.geometry)


def _add_geometry(parent: Element, geometry: Geometry) -> None:
    kind, coordinates = geometry["type"], geometry["coordinates"]
    if kind.startswith("Multi"):
        group = SubElement(parent, "MultiGeometry")
        for part in coordinates:
            _add_geometry(group, {"type": kind.removeprefix("Multi"), "coordinates": part})
        return
    element = SubElement(parent, kind)
    if kind == "Point":
        _add_coordinates(element, [coordinates])
        return
    _add(element, "tessellate", "1")
    if kind == "LineString":
        _add_coordinates(element, coordinates)
        return
    for index, ring in enumerate(coordinates):
        boundary = SubElement(element, "innerBoundaryIs" if index else "outerBoundaryIs")
        _add_coordinates(SubElement(boundary, "LinearRing"), ring)


def _add_coordinates(parent: Element, points: list[list[float]]) -> None:
    _add(parent, "coordinates", " ".join(f"{longitude:.7f},{latitude:.7f}" for longitude, latitude in points))


def _add(parent: Element, tag: str, text: str) -> None:
    SubElement(parent, tag).text = _NOT_XML.sub("\ufffd", text)
