"""tools/train_ultralytics.py writes only into a folder of its own."""

import runpy
from pathlib import Path

import pytest
import typer


@pytest.fixture(scope="module")
def tool():
    return runpy.run_path(str(Path(__file__).parents[2] / "tools" / "train_ultralytics.py"))


def test_a_folder_with_other_files_is_refused_untouched(tool, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(typer.BadParameter, match="not a run of this script"):
        tool["main"](tmp_path / "data", tmp_path, 1)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_its_own_folder_is_accepted_again_to_resume(tool, tmp_path):
    tool["claim_folder"](tmp_path / "out")
    (tmp_path / "out" / "run").mkdir()
    tool["claim_folder"](tmp_path / "out")
