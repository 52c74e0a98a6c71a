"""Label formats and benchmark layouts, by task. Each subpackage says where to add a format."""
