"""Result folders with their `run.json`, and the text-table parser that every label reader uses."""
