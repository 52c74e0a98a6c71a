"""`map.html`: one file with its data, style and script, which needs no network."""

import base64
import hashlib
import json
from importlib.resources import files
from pathlib import Path
from string import Template

from zoo.geo.maps.features import MapContents
from zoo.geo.maps.geojson import collection


def write_page(path: Path, contents: MapContents) -> None:
    """Write the page. Its content security policy allows its own script, and images for the tiles."""
    markup, style, script = (
        (files("zoo.geo") / "page" / f"map.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    data = {
        "title": contents.title,
        "results": collection(contents.features),
        "context": collection(contents.context),
    }
    page = Template(markup).substitute(
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=json.dumps(data, allow_nan=False).replace("<", "\\u003c"),  # no text can end the element
    )
    path.write_text(page, "utf-8", newline="\n")
