import pytest

from zoo import notices
from zoo.datasets.mot.motchallenge import read_detections
from zoo.datasets.mot.sequences import find_labelled
from zoo.errors import InputError


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def test_sequences_of_mixed_layouts_are_all_found_and_unlabelled_ones_counted(tmp_path):
    labels = {"a": "a/gt/gt.txt", "b": "b/gt.txt", "c": "c/annotations.xml"}
    touch(tmp_path, *labels.values(), "a/annotations.xml", "d/img1/1.jpg", "seqmaps/all.txt")
    with notices.collect() as reported:
        assert find_labelled(tmp_path) == {name: tmp_path / file for name, file in labels.items()}
    assert reported.warnings == [f"{tmp_path}: sequences without labels are left out: 1, such as d"]


@pytest.mark.parametrize("folder", ["GT", "UAV-benchmark-MOTD_v1.0/GT"])
def test_uavdt_labels_are_found_from_its_root(tmp_path, folder):
    touch(tmp_path, *(f"{folder}/M0101_gt{kind}.txt" for kind in ("", "_whole", "_ignore")))
    assert find_labelled(tmp_path) == {"M0101": tmp_path / folder / "M0101_gt.txt"}


@pytest.mark.parametrize(("name", "score", "warnings"), [("scores", 0.9, 0), ("objectness", 1, 1)])
def test_a_score_column_is_read_or_reported(tmp_path, name, score, warnings):
    (tmp_path / "a.csv").write_text(f"frame,x,y,w,h,{name}\n1,5,5,30,40,0.9\n")
    with notices.collect() as reported:
        assert read_detections(tmp_path / "a.csv").scores.tolist() == [score]
    assert [name in warning for warning in reported.warnings] == [True] * warnings


def test_headerless_scores_that_sometimes_exceed_one_are_not_read_as_heights(tmp_path):
    (tmp_path / "a.txt").write_text("1,10,20,30,40,0.9\n1,11,20,30,40,1.2\n1,50,20,30,40,0.4\n")
    with pytest.raises(InputError, match=r"column 6 .* add a header"):
        read_detections(tmp_path / "a.txt")
