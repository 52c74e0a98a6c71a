import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import HealthCheck, settings
from time_limits import stretch_time_limits

from zoo.cli import main

ROOT = Path(__file__).parent.parent
PILLOWS_OPEN = PIL.Image.open

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# Even when derandomised, Hypothesis also draws the literals of whichever local modules have been imported.
# A test's examples would then change with the tests that ran before it, and with any edit to the package.
pytest.MonkeyPatch().setattr("hypothesis.internal.conjecture.providers.is_local_module_file", lambda _: False)


def seed_global_generators():
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002 (libraries draw from it)
    cv2.setRNGSeed(0)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(0)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """A shared fixture draws the same numbers, whichever test is the first to need it."""
    seed_global_generators()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call():
    """A test draws the same numbers, whether or not its shared fixtures were made just before it."""
    seed_global_generators()


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ.setdefault("AEROZOO_SOPHGO", str(ROOT / ".sophgo"))
    os.environ["AEROZOO_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    # An empty folder, so that no test asks a detector's maker for weights.
    os.environ["AEROZOO_MIRROR"] = tmp_path_factory.mktemp("mirror").as_uri()


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A shell's background job ignores SIGINT, and so would the processes that the tests interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def patient(monkeypatch):
    """Streams and telemetry may pause for as long as a busy machine makes them."""
    stretch_time_limits(monkeypatch)


@pytest.fixture(autouse=True)
def unpatched_pillow():
    """Importing Ultralytics replaces `open` with one that logs a warning for each unreadable image."""
    PIL.Image.open = PILLOWS_OPEN


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI has all data and every oracle, so a skip there hides a missing check."""
    report = yield
    if report.skipped and os.environ.get("AEROZOO_NO_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def data():
    """The folder of real data."""
    folder = Path(os.environ.get("AEROZOO_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"needs real data: {folder} is missing; set AEROZOO_DATA")
    return folder.resolve()


@pytest.fixture(scope="session")
def until():
    """Wait for a condition, as long as a busy machine may need, and return its value."""

    def wait(condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, "timed out"
            time.sleep(0.02)
        return value

    return wait


@pytest.fixture(scope="session")
def program():
    """Find a program's path, or skip the test."""

    def find(name):
        found = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}{ROOT / '.programs' / 'bin'}")
        return found or pytest.skip(f"needs {name}; run `make programs`")

    return find


@pytest.fixture(scope="module")
def chromium(program):
    """A headless browser. Playwright holds the thread's event loop, so it lasts for one module only."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    path = program("chromium")
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=path)) as browser,
    ):
        yield browser


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """Built from a copy of the project, which lies in `source` beside it."""
    source = tmp_path_factory.mktemp("wheel") / "source"
    for folder in ("zoo", "callbacks", "checkpoints", "conf", "datamodules"):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    code = "import setuptools.build_meta as backend; backend.build_wheel('..')"
    subprocess.run([sys.executable, "-c", code], cwd=source, check=True, capture_output=True)
    return next(source.parent.glob("*.whl"))


@pytest.fixture
def version_1(tmp_path, monkeypatch):
    """The working directory holds what the release of format version 1 wrote."""
    shutil.unpack_archive(ROOT / "tests/data/version_1.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    def refused(self, *words):
        """Whether the command ended as bad input must: status 2, and one line with these words."""
        return self.status == 2 and self.err.count("\n") == 1 and all(str(w) in self.err for w in words)


@pytest.fixture
def aerozoo(capsys):
    """Run the `aerozoo` command in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def brief():
    """Words that make a run small."""
    return [
        *("model.template_size=64", "model.search_size=128", "trainer.precision=32-true"),
        *("data.batch_size=2", "data.steps=3", "data.val_steps=1", "trainer.enable_progress_bar=false"),
    ]
