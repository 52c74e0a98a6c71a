import errno
import json

import pytest

from zoo import notices
from zoo.errors import InputError
from zoo.io.result_folder import Output


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != "run.json"}


def record(folder):
    return json.loads((folder / "run.json").read_text())


def write(folder, text, names=("a.txt",), command="follow", fail=False, **options):
    with Output(folder, command, names, keep_partial=True, **options).open(source="clip") as paths:
        for name in names:
            paths[name].write_text(text)
        if fail:
            raise KeyboardInterrupt


def interrupted(folder, text, **options):
    with pytest.raises(KeyboardInterrupt):
        write(folder, text, fail=True, **options)


def test_an_interrupted_run_keeps_its_rows_and_the_older_result(tmp_path):
    write(tmp_path, "old")
    interrupted(tmp_path, "half", overwrite=True)
    assert contents(tmp_path) == {"a.txt": "old", "a.partial.txt": "half"}
    assert [run["status"] for run in (record(tmp_path), *record(tmp_path)["earlier_runs"])] == [
        "interrupted",
        "finished",
    ]


def test_a_rerun_keeps_partial_results_unless_it_overwrites(tmp_path):
    interrupted(tmp_path, "half")
    with pytest.raises(InputError, match=r"a\.partial\.txt holds an interrupted run's results"):
        write(tmp_path, "new")
    with pytest.raises(InputError), Output(tmp_path, "follow", ["a.txt"], overwrite=True).open():
        raise InputError("refused before it wrote anything")
    assert contents(tmp_path) == {"a.partial.txt": "half"}
    write(tmp_path, "new", overwrite=True)
    assert contents(tmp_path) == {"a.txt": "new"}


def test_a_run_that_wrote_nothing_leaves_nothing(tmp_path):
    interrupted(tmp_path / "out", "")
    assert list(tmp_path.iterdir()) == []


def test_a_folder_never_mixes_two_runs_of_one_command(tmp_path):
    write(tmp_path, "old", ["a.txt", "b.txt"])
    write(tmp_path, "scores", ["c.txt"], "eval")
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        write(tmp_path, "new")
    write(tmp_path, "new", overwrite=True)
    assert contents(tmp_path) == {"a.txt": "new", "c.txt": "scores", "notes.txt": "mine"}


@pytest.mark.parametrize("name", ["a.txt", "a.partial.txt", "run.json"])
def test_a_users_file_of_a_results_name_is_never_replaced(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match=name):
        write(tmp_path, "new", overwrite=True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "{}")]


def test_a_result_that_a_user_edited_is_not_replaced(tmp_path):
    write(tmp_path, "old", ["a.txt", "b.txt"])
    (tmp_path / "b.txt").write_text("own")
    with pytest.raises(InputError, match="has been edited since"):
        write(tmp_path, "new", ["a.txt", "b.txt"], overwrite=True)
    write(tmp_path, "new", overwrite=True)
    assert contents(tmp_path) == {"a.txt": "new", "b.txt": "own"}


def test_a_file_that_appears_during_a_run_is_kept_and_so_is_the_result(tmp_path):
    with (
        pytest.raises(InputError, match="partial files"),
        Output(tmp_path, "eval", ["a.txt"]).open() as paths,
    ):
        paths["a.txt"].write_text("new")
        (tmp_path / "a.txt").write_text("own")
    assert contents(tmp_path) == {"a.txt": "own", "a.partial.txt": "new"}


def test_links_are_not_written_through(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a.partial.txt").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(InputError, match="not written by aerozoo"):
        write(tmp_path / "out", "new", overwrite=True)


@pytest.mark.parametrize("name", ["../notes.txt", "{}/notes.txt"])
def test_a_record_cannot_own_a_file_outside_its_folder(tmp_path, name):
    (tmp_path / "notes.txt").write_text("mine")
    write(tmp_path / "out", "old")
    edited = record(tmp_path / "out") | {"files": {name.format(tmp_path): None}}
    (tmp_path / "out/run.json").write_text(json.dumps(edited))
    with pytest.raises(InputError, match=r"run\.json"):
        write(tmp_path / "out", "new", overwrite=True)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_an_interrupted_runs_file_is_safe_as_an_input(tmp_path):
    interrupted(tmp_path, "footage")
    with pytest.raises(InputError, match="is an input"):
        write(tmp_path, "new", overwrite=True, inputs=[tmp_path / "a.partial.txt"])
    assert contents(tmp_path) == {"a.partial.txt": "footage"}


def test_the_record_holds_the_models_notices_and_only_its_own_warnings(tmp_path):
    with notices.collect():
        notices.device("tracker", "cpu")
        notices.fallback("no detector")
        for name in "ab":
            with Output(tmp_path / name, "follow", ["a.txt"]).open(source=name) as paths:
                paths["a.txt"].touch()
                notices.warn(f"{name} is damaged")
    expected = {"source": "b", "devices": {"tracker": "cpu"}, "fallbacks": ["no detector"]}
    assert (expected | {"warnings": ["b is damaged"]}).items() <= record(tmp_path / "b").items()
    assert list(record(tmp_path / "b")["files"]) == ["a.txt"]


def test_a_full_disk_is_one_line(tmp_path):
    with pytest.raises(InputError, match=f"{tmp_path.name}: No space"), Output(tmp_path, "eval", []).open():
        raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("name", ["labels", "a.tar.gz", "a.partially.txt"])
def test_a_result_gets_exactly_its_name(tmp_path, name):
    write(tmp_path, "new", [name])
    assert contents(tmp_path) == {name: "new"} and list(record(tmp_path)["files"]) == [name]
