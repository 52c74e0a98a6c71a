"""What `aerozoo follow` does around its tracker, which here only repeats its first box."""

import numpy as np
import PIL.Image
import pytest

from zoo.datasets.sot.box_files import read_boxes
from zoo.tracking.single.base import Result


class Still:
    def start(self, frame, box):
        self.result = Result("tracking", np.array(box), 1.0)
        return self.result

    def update(self, frame):
        return self.result


@pytest.fixture(autouse=True)
def still(monkeypatch):
    follower = Still()
    monkeypatch.setattr("zoo.api.follower.build_follower", lambda config: follower)
    return follower


def sequence(folder, labels, frames):
    folder.mkdir(parents=True)
    for number in range(frames):
        PIL.Image.new("L", (32, 32)).save(folder / f"{number}.png")
    (folder / "groundtruth.txt").write_text(labels)
    return folder


def test_a_given_box_is_in_the_first_frame_whatever_the_labels_say(aerozoo, tmp_path):
    folder = sequence(tmp_path / "late", "NaN,NaN,NaN,NaN\n1,1,9,9\n", 2)
    aerozoo("follow", folder, "--box", "2,2,8,8", "--out", tmp_path, "--no-video")
    assert read_boxes(tmp_path / "boxes.txt").tolist() == [[2, 2, 8, 8]] * 2


def test_a_late_start_keeps_to_a_sequences_labelled_frames(aerozoo, tmp_path):
    folder = sequence(tmp_path / "Football1", "1,1,9,9\n" * 74, 81)
    aerozoo("follow", folder, "--box", "2,2,8,8", "--start", 2, "--out", tmp_path, "--no-video")
    assert np.isnan(read_boxes(tmp_path / "boxes.txt")[:, 0]).tolist() == [True] + [False] * 73


def test_a_bad_first_label_names_its_sequence(aerozoo, tmp_path):
    folder = sequence(tmp_path / "set" / "far", "99,1,9,9\n" * 2, 2)
    assert aerozoo("follow", folder.parent, "--out", tmp_path).refused(folder, "frame 1", "outside")


@pytest.mark.parametrize("box", [(), ("--box", "1,1,9,9")])
def test_a_urls_password_is_not_printed(aerozoo, tmp_path, box):
    outcome = aerozoo("follow", "ftp://pilot:hunter2@camera.invalid/live", *box, "--out", tmp_path)
    assert outcome.refused("ftp://") and "hunter2" not in outcome.err


def test_each_finished_frame_is_on_disk_before_the_next(aerozoo, still, tmp_path):
    rows = []

    def update(frame):
        rows.append(
            [(tmp_path / n).read_text().count("\n") for n in ("boxes.partial.txt", "frames.partial.jsonl")]
        )
        return still.result

    still.update = update
    aerozoo("follow", sequence(tmp_path / "a", "1,1,9,9\n" * 3, 3), "--out", tmp_path, "--no-video")
    assert rows == [[1, 1], [2, 2]]
