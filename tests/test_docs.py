"""The links, commands and code of the manual, and of the last release's manual.

Commands run on small rendered stand-ins for the files that they name.
"""

import ast
import functools
import pkgutil
import re
import shlex
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import pytest
import typer
import yaml
from drone_results import Drone, wander
from geo_sets import write_map_examples
from omegaconf import OmegaConf

from zoo.cli.app import app
from zoo.cli.options import split_arguments
from zoo.config import compose
from zoo.datasets.sot.box_files import box_row
from zoo.live.run import LiveService
from zoo.review.models import Models
from zoo.scenes.places import place
from zoo.scenes.walk import walk
from zoo.training.tuning.space import search_space
from zoo.video.encoding import VideoWriter

ROOT = Path(__file__).parent.parent
# The README is last: a repeated command runs with its first page, whose later steps may need its result.
PAGES = [*sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("checkpoints/*.md")), ROOT / "README.md"]
RELEASED = yaml.safe_load((ROOT / "tests/data/released_docs.yaml").read_text("utf-8"))
SCRIPTS = {"train.py": "train", "tools/export.py": "export", "tools/ablate.py": "ablate"}
CLI = typer.main.get_command(app)
ONLY_CHECKED = re.compile(
    r"^(train|ablate|review|serve|setup-sophgo|demo|tune|profile)|bmodel|runs/NAME|=RUN|halmstad|hit_uav|--start"
    r"|--render|json runs|judge\.file|mot/pets"
)
"""What needs a data set, a trained run, hardware or minutes. Other tests run those commands."""
LINK = re.compile(r"\]\((?!http)([^)#]*)#?([^)]*)\)")
MAX_IMAGE_BYTES = 150_000


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def shell_lines(shell_blocks):
    """Each line's arguments, with this project's scripts as `aerozoo` commands."""
    for line in "".join(shell_blocks).replace("\\\n", " ").splitlines():
        if arguments := shlex.split(re.sub(r"^[A-Z_]+=\S+", "", line), comments=True):
            if arguments[0] == "python" and arguments[1] in SCRIPTS:
                arguments[:2] = "aerozoo", SCRIPTS[arguments[1]]
            yield arguments


@functools.cache
def composed(config, *overrides):
    return compose(config, overrides)


def parse(command, *arguments):
    """The name of an `aerozoo` command's config, its parsed options, and its overrides."""
    parser, rest = CLI.commands[command], list(arguments)
    if command == "eval":
        parser, command = parser.commands[rest.pop(0)], "detect"
    elif command == "tune":
        parser, command = parser.commands[rest[0]], {"sot": "follow", "mot": "track"}[rest.pop(0)]
    context = parser.make_context(command, rest)
    overrides = context.params.get("overrides") or context.args
    if parser in (CLI.commands["track"], CLI.commands["detect"]):
        context.params["arguments"], overrides = split_arguments(context.params["arguments"])
    return command, context.params, [override for override in overrides if override != "-m"]


def check_line(program, *arguments):
    if program == "make":
        assert all(f"\n{target}:" in (ROOT / "Makefile").read_text() for target in arguments)
    elif program == "python":
        assert (ROOT / arguments[0]).is_file()
    elif program == "aerozoo":
        config, options, overrides = parse(*arguments)
        if config == "ablate":
            own = [item for item in overrides if re.match(r"'?\+?(out|score|seeds|rows|only|hydra)", item)]
            composed("ablate", *own)
            config, overrides = "train", [item for item in overrides if item not in own]
        if arguments[0] == "tune":
            search_space(lambda fixed: compose(config, fixed), overrides, options["around"] or ())
        elif config == "review":
            Models(overrides)
        elif overrides:  # of a sweep, its first job
            composed(config, *(re.sub(r"=(\w+),[\w,]+$", r"=\1", item) for item in overrides))


@dataclass
class Examples:
    """Commands and Python blocks, each under a key that is equal for those that do the same work."""

    commands: dict = field(default_factory=dict)
    code: dict = field(default_factory=dict)


def runnable(shell_blocks, python_blocks):
    examples = Examples(code={ast.dump(ast.parse(code)): code for code in python_blocks})
    for program, *arguments in shell_lines(shell_blocks):
        if program == "aerozoo" and not ONLY_CHECKED.search(" ".join(arguments)):
            _, options, overrides = parse(*arguments)
            settings = [
                f"{key}: {value}" for key, value in options.items() if key not in ("out", "overrides")
            ]
            settings += [item for item in overrides if not item.startswith("out=")]
            examples.commands[arguments[0], *sorted(settings)] = arguments
    return examples


@functools.cache
def examples_by_page():
    """What each page's test runs. Nothing runs twice, whatever its output folder or comments.

    A released page's examples join the current page that shares most of its commands, since they may read
    those commands' results.
    """
    pages = {page: runnable(blocks(page, "sh"), blocks(page, "python")) for page in PAGES}
    sources = list(pages.items())
    for released in RELEASED["pages"].values():
        examples = runnable(released.get("sh", []), released.get("python", []))
        shared = {page: len(pages[page].commands.keys() & examples.commands.keys()) for page in PAGES}
        sources.append((max(shared, key=shared.get), examples))
    plan, seen = {page: Examples() for page in PAGES}, set()
    for page, examples in sources:
        plan[page].commands |= {key: value for key, value in examples.commands.items() if key not in seen}
        plan[page].code |= {key: value for key, value in examples.code.items() if key not in seen}
        seen |= {*examples.commands, *examples.code}
    return plan


each_page = pytest.mark.parametrize("page", PAGES, ids=name_of)


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in LINK.findall(page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.is_file(), target
        if anchor:
            titles = re.findall(r"^#+ (.+)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def linked_files(*pages):
    return {
        (page.parent / target).resolve()
        for page in pages
        for target, _ in LINK.findall(page.read_text("utf-8"))
    }


def test_the_readme_links_every_page():
    assert {page.resolve() for page in PAGES[:-1]} <= linked_files(ROOT / "README.md")


def test_images_are_small_and_shown():
    shown = linked_files(*PAGES)
    for image in (ROOT / "docs/images").iterdir():
        assert image.resolve() in shown
        assert image.stat().st_size < MAX_IMAGE_BYTES, image.name


def test_the_development_page_names_every_package_and_only_real_paths():
    named = set(
        re.findall(r"`((?:zoo|tests|conf|tools)/[\w/.]*)`", (ROOT / "docs/development.md").read_text("utf-8"))
    )
    assert not [path for path in named if not (ROOT / path).exists()]
    assert {f"zoo/{init.parent.name}/" for init in ROOT.glob("zoo/*/__init__.py")} <= named


@each_page
def test_commands_have_valid_options_and_overrides(page):
    for line in shell_lines(blocks(page, "sh")):
        check_line(*line)


@pytest.mark.parametrize("name", RELEASED["pages"])
def test_released_commands_are_still_valid(name):
    for line in shell_lines(RELEASED["pages"][name].get("sh", [])):
        check_line(*line)


def test_released_overrides_still_compose():
    for line in RELEASED["overrides"]:
        composed(*shlex.split(line))


def test_released_settings_and_nodes_still_exist():
    for line, keys in RELEASED["settings"].items():
        config = OmegaConf.to_container(composed(*line.split()))
        for key in keys:
            *parents, last = key.split(".")
            assert last in functools.reduce(dict.__getitem__, parents, config), (line, key)
    for group, names in RELEASED["nodes"].items():
        assert set(names) <= {path.stem for path in (ROOT / "conf" / group).glob("*.yaml")}


def test_released_import_paths_still_resolve():
    for path in RELEASED["imports"]:
        pkgutil.resolve_name(path)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    images, boxes = zip(*walk(length=4), strict=True)
    with VideoWriter(folder / "flight.mp4", 30) as writer:
        for number, image in enumerate(images):
            writer.write(cv2.resize(image, (1280, 720)), number / 30)
    for name in ("sky", "thermal", "north", "east", "UAV123/walk/video", "DCIM/100MEDIA/DJI_0001"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / "flight.mp4", folder / f"{name}.mp4")
    (folder / "photos").mkdir()
    cv2.imwrite(str(folder / "photos/DJI_0042.JPG"), images[0])
    (folder / "UAV123/walk/groundtruth.txt").write_text("".join(box_row(2 * box) for box in boxes))
    shutil.copytree(folder / "UAV123/walk", folder / "runs/demo/walk")
    write_map_examples(folder)
    for kind in ("gt", "det"):
        (folder / "UAVSwarm-28" / kind).mkdir(parents=True)
        rows = (f"{frame},1,{frame},9,20,20,1,1,1\n" for frame in range(1, 9))
        (folder / "UAVSwarm-28" / kind / f"{kind}.txt").write_text("".join(rows))
    cameras = blocks(ROOT / "docs/reference/locate.md", "json")[0]
    (folder / "cameras.json").write_text(cameras.replace("12.4", "0"))
    (folder / "east.csv").write_text(
        "time,x,y,z,yaw,pitch\n" + "".join(f"{t},25,0,5,3.1416,0\n" for t in range(20))
    )
    rows = (f"{t / 10},north,640,360\n{t / 10},east,640,360\n" for t in range(10))
    (folder / "observations.csv").write_text("time,camera,u,v\n" + "".join(rows))
    for name, azimuth in (("north", 0), ("east", 1.5)):
        Drone(azimuth, seconds=2).write(folder / "drones" / name, wander(0))
    route = place("wood", seed=1).save(folder)[1]
    route.write_text("".join(route.read_text().splitlines(keepends=True)[:12]))
    return folder


@pytest.mark.slow
@each_page
def test_current_and_released_examples_run(page, files, aerozoo, tmp_path, monkeypatch):
    examples = examples_by_page()[page]
    here = shutil.copytree(files, tmp_path / "here")
    monkeypatch.chdir(here)
    monkeypatch.setattr("zoo.export.preparation.CALIBRATION_SAMPLES", 8)
    for arguments in examples.commands.values():
        outcome = aerozoo(*arguments, *([] if arguments[0] == "models" else ["--overwrite"]))
        assert outcome.status == 0, (arguments, outcome.err)
    for number, code in enumerate(examples.code.values()):
        fresh = shutil.copytree(files, tmp_path / f"code_{number}")
        if (here / "results").exists():
            shutil.copytree(here / "results", fresh / "results")
        monkeypatch.chdir(fresh)
        if "Client(" in code:
            with LiveService(overrides=["silence=60"], port=0) as live:
                exec(code.replace('"http://127.0.0.1:8765"', f"{live.url!r}, timeout=120"), {})
        else:
            exec(code, {})
