"""Map files: GeoJSON, KML and a page."""
