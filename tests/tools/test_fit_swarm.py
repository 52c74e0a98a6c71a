"""The script that fits the swarm tracker's constants."""

import re
import runpy
from dataclasses import fields
from pathlib import Path

from tracking_sets import mot_set

from zoo.tracking.multi.swarm import Tuning

SCRIPT = Path(__file__).parents[2] / "tools/fit_swarm.py"


def test_it_prints_every_constant_and_the_held_out_scores(tmp_path, capsys):
    script = runpy.run_path(str(SCRIPT))
    for name in {name for name, _ in script["SETS"]}:
        found = mot_set(tmp_path / name, 1, 12) / "swarm0/det/det.txt"
        found.with_name("noisy.txt").write_bytes(found.read_bytes())
    script["main"](["--data", str(tmp_path), "--trials", "8", "+association.tuning.confirming=2.0"])
    printed = capsys.readouterr().out
    assert re.findall(r"(\w+): float = ", printed) == [field.name for field in fields(Tuning)]
    before, after, *held_out = map(float, re.findall(r"[\d.]+", re.search(r"\| mean .*", printed)[0]))
    assert after > before and len(held_out) == 2
