"""Runs that start, overlap and are killed in a folder that also holds a user's files."""

import itertools
import os
import signal
import sys
import traceback

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zoo.errors import InputError
from zoo.io.result_folder import Output
from zoo.training import run_folder

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")
NAMES = {
    "follow": ("boxes.txt", "frames.jsonl", "video.mp4"),
    "eval": ("scores.json", "success.png"),
    "train": ("checkpoints/last.ckpt", "checkpoints/model.safetensors"),
}
USERS = ("notes.txt", "video.mp4", "scores.json", "checkpoints/mine.ckpt", "replaced/config.yaml")
REFUSED, KILLED = 2, -signal.SIGKILL


def run(folder, command, names, overwrite, text, meanwhile=lambda: None):
    if command == "train":
        with run_folder.training_in(folder, text, [], False, overwrite):
            (folder / "checkpoints").mkdir(exist_ok=True)
            meanwhile()
            for name in names:
                (folder / name).write_text(text)
        return
    with Output(folder, command, names, overwrite, keep_partial=True).open() as paths:
        for name in names:
            paths[name].write_text(text)
        meanwhile()


def in_process(work, kill_at=None):
    """`work`'s exit status. SIGKILL comes before its file operation number `kill_at`."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    operations = itertools.count()

    def hook(event, arguments):
        changes = event in ("os.rename", "os.remove") or (event == "open" and "w" in str(arguments[1]))
        if changes and next(operations) == kill_at:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)
    try:
        work()
    except InputError:
        os._exit(REFUSED)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def holds(folder, names, text):
    """Whether every file of that result is there: in its place, set aside, or ready to be renamed."""
    places = (lambda n: n, lambda n: f"replaced/{n}", lambda n: n.replace(".", ".partial."))
    paths = ([folder / place(name) for place in places] for name in names)
    return all(any(path.is_file() and path.read_text() == text for path in group) for group in paths)


class Folder:
    """What must be in `path`: the user's files, and each command's last finished result."""

    def __init__(self, path):
        self.path, self.users, self.results, self.count = path, {}, {}, itertools.count()

    def add_users_file(self, name):
        if not (self.path / name).exists():
            (self.path / name).parent.mkdir(exist_ok=True)
            self.users[name] = f"the user's {name}"
            (self.path / name).write_text(self.users[name])

    def run(self, command, video, overwrite, kill_at=None, rival=None):
        names = [name for name in NAMES[command] if video or name != "video.mp4"]
        text = f"run {next(self.count)}"

        def overlap():
            assert not rival or in_process(lambda: run(self.path, rival, NAMES[rival], True, "x")) == REFUSED

        status = in_process(lambda: run(self.path, command, names, overwrite, text, overlap), kill_at)
        assert status in (0, REFUSED, KILLED)
        older = self.results.get(command)
        if status == 0:
            assert overwrite or older is None
            assert all((self.path / name).read_text() == text for name in names)
            self.results[command] = [(names, text)]
        if status == KILLED and older and holds(self.path, names, text):
            older.append((names, text))  # it may have finished: an older result gives way only to a whole one
        assert {name: (self.path / name).read_text() for name in self.users} == self.users
        assert all(any(holds(self.path, *one) for one in either) for either in self.results.values())
        return status


commands = st.sampled_from(list(NAMES))
runs = st.tuples(commands, st.booleans(), st.booleans(), st.none() | st.integers(0, 30), st.none() | commands)


@settings(max_examples=40)
@given(st.lists(st.sampled_from(USERS) | runs | runs, min_size=3, max_size=10))
def test_no_users_file_changes_and_no_finished_result_is_lost(tmp_path_factory, steps):
    folder = Folder(tmp_path_factory.mktemp("out"))
    for step in steps:
        folder.add_users_file(step) if isinstance(step, str) else folder.run(*step)
    for name in folder.users:
        (folder.path / name).unlink()
    folder.users = {}
    assert [folder.run(command, True, True) for command in NAMES] == [0, 0, 0]


@pytest.mark.parametrize("command", ["follow", "train"])
def test_a_kill_at_any_step_of_overwriting_leaves_one_whole_result(tmp_path, command):
    for kill_at in itertools.count():
        folder = Folder(tmp_path / str(kill_at))
        assert folder.run(command, True, False) == 0
        folder.add_users_file("notes.txt")
        if folder.run(command, False, True, kill_at) == 0:
            break
        if command == "follow":  # any later run completes the renaming
            Output(folder.path, "eval", ["scores.json"]).check()
            paths = (folder.path / name for name in NAMES[command])
            found = {path.name: path.read_text() for path in paths if path.exists()}
            assert found in [dict.fromkeys(*result) for result in folder.results[command]]
        assert folder.run(command, True, True, kill_at // 2) in (0, KILLED)
        assert folder.run(command, True, True) == 0
        left = {path.name for path in folder.path.rglob("*") if path.is_file()}
        assert not {name for name in left if "partial" in name or name.startswith(".")}
    assert kill_at > 10
