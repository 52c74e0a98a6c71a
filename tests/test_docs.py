"""The manual's links, commands and code, on small rendered stand-ins for the files that they name."""

import re
import shlex
import shutil
from pathlib import Path

import cv2
import pytest
import typer

from zoo.cli.app import app
from zoo.config import compose
from zoo.datasets.sot.box_files import box_row
from zoo.live.run import LiveService
from zoo.scenes.places import place
from zoo.scenes.walk import walk
from zoo.video.encoding import VideoWriter

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("checkpoints/*.md"))]
SCRIPTS = {"train.py": "train", "tools/export.py": "export", "tools/ablate.py": "ablate"}
ONLY_CHECKED = re.compile(
    r"^(train|ablate|serve|setup-sophgo|demo)|bmodel|runs/NAME|halmstad|hit_uav|--start|--render|json runs"
)
"""What needs a data set, hardware or minutes. Other tests run those commands."""
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def lines(page):
    """Each shell line's words, with this project's scripts as `aerozoo` commands."""
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        if words := shlex.split(re.sub(r"^[A-Z_]+=\S+", "", line), comments=True):
            yield (
                ["aerozoo", SCRIPTS[words[1]], *words[2:]]
                if words[0] == "python" and words[1] in SCRIPTS
                else words
            )


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.is_file(), target
        if anchor:
            titles = re.findall(r"^#+ (.+)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@each_page
def test_commands_have_valid_options_and_words(page):
    for program, name, *rest in lines(page):
        if program == "make":
            assert all(f"\n{target}:" in (ROOT / "Makefile").read_text() for target in (name, *rest))
        elif program == "python":
            assert (ROOT / name).is_file()
        elif program == "aerozoo":
            command = typer.main.get_command(app).commands[name]
            if name == "eval":
                command, name = command.commands[rest.pop(0)], "detect"
            context = command.make_context(name, rest)
            words = [word for word in context.params.get("overrides") or context.args if word != "-m"]
            if name == "ablate":
                own = [word for word in words if re.match(r"'?\+?(out|score|rows|only|hydra)", word)]
                compose("ablate", own)
                name, words = "train", [word for word in words if word not in own]
            if words:  # of a sweep, its first job
                compose(name, [re.sub(r"=(\w+),[\w,]+$", r"=\1", word) for word in words])


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    images, boxes = zip(*walk(length=4), strict=True)
    with VideoWriter(folder / "flight.mp4", 30) as writer:
        for number, image in enumerate(images):
            writer.write(cv2.resize(image, (1280, 720)), number / 30)
    for name in ("sky", "thermal", "north", "east", "UAV123/walk/video"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / "flight.mp4", folder / f"{name}.mp4")
    (folder / "UAV123/walk/groundtruth.txt").write_text("".join(box_row(2 * box) for box in boxes))
    for kind in ("gt", "det"):
        (folder / "UAVSwarm-28" / kind).mkdir(parents=True)
        rows = (f"{frame},1,{frame},9,20,20,1,1,1\n" for frame in range(1, 9))
        (folder / "UAVSwarm-28" / kind / f"{kind}.txt").write_text("".join(rows))
    (folder / "cameras.json").write_text(blocks(ROOT / "docs/locating.md", "json")[0].replace("12.4", "0"))
    (folder / "east.csv").write_text(
        "time,x,y,z,yaw,pitch\n" + "".join(f"{t},25,0,5,3.1416,0\n" for t in range(20))
    )
    rows = (f"{t / 10},north,640,360\n{t / 10},east,640,360\n" for t in range(10))
    (folder / "observations.csv").write_text("time,camera,u,v\n" + "".join(rows))
    route = place("wood", seed=1).save(folder)[1]
    route.write_text("".join(route.read_text().splitlines(keepends=True)[:12]))
    return folder


@pytest.mark.slow
@each_page
def test_commands_and_code_run(page, files, aerozoo, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "here"))
    monkeypatch.setattr("zoo.export.preparation.CALIBRATION_SAMPLES", 8)
    for program, *words in lines(page):
        if program == "aerozoo" and not ONLY_CHECKED.search(" ".join(words)):
            outcome = aerozoo(*words, "--overwrite")
            assert outcome.status == 0, (words, outcome.err)
    for code in blocks(page, "python"):
        fresh = shutil.copytree(files, tmp_path / "code", dirs_exist_ok=True)
        if Path("results").exists():
            shutil.copytree("results", fresh / "results", dirs_exist_ok=True)
        monkeypatch.chdir(fresh)
        if "Client(" in code:
            with LiveService(overrides=["silence=60"], port=0) as live:
                exec(code.replace('"http://127.0.0.1:8765"', f"{live.url!r}, timeout=120"), {})
        else:
            exec(code, {})
