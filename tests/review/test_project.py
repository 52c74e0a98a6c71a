"""Edits, their journal, and what can be opened."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from review_clips import COUNT, broken_result, red

from zoo.errors import InputError
from zoo.review.project import Project
from zoo.review.tracks import ABSENT, STATES

BOX = [10, 20, 30, 40]


def plain(project):
    """The tracks as dictionaries: `{id: (label, name, checked, {frame: (box, by_person)})}`."""
    return {
        one: (
            *(track.info.label, track.info.name, track.info.checked),
            {
                int(frame): (None if np.isnan(box[0]) else box.tolist(), bool(person))
                for frame, box, person in zip(
                    track.rows.frames, track.rows.boxes, track.rows.by_person, strict=True
                )
            },
        )
        for one, track in project.tracks().items()
    }


def expected_after(tracks, edit, new_id):
    """The edits again, on dictionaries. None if this one must be refused."""
    op, one, tracks = edit["op"], edit.get("track", edit.get("tracks", [None])[0]), dict(tracks)
    if op == "add":
        return tracks | {new_id: ("object", "", False, {edit["frame"]: (BOX, True)})}
    if one not in tracks:
        return None
    label, name, checked, rows = tracks.pop(one)
    if op == "move":
        rows = rows | {edit["frame"]: (BOX, True)}
    elif op == "absent":
        first, last = sorted((edit["first"], edit["last"]))
        rows = rows | dict.fromkeys(range(first, last + 1), (None, True))
    elif op == "split":
        boxed = [frame for frame, (box, _) in rows.items() if box] or list(rows)
        if not min(boxed) < edit["frame"] <= max(boxed):
            return None
        tracks[new_id] = (label, "", checked, {n: row for n, row in rows.items() if n >= edit["frame"]})
        rows = {n: row for n, row in rows.items() if n < edit["frame"]}
    elif op == "merge":
        if edit["other"] not in tracks:
            return None
        _, other_name, other_checked, others = tracks.pop(edit["other"])
        name, checked = name or other_name, checked and other_checked
        rows = {
            n: max((own[n] for own in (rows, others) if n in own), key=lambda row: (bool(row[0]), row[1]))
            for n in rows.keys() | others.keys()
        }
    label, name, checked = edit.get("label", label), edit.get("name", name), edit.get("checked", checked)
    return tracks if op == "delete" else tracks | {one: (label, name, checked, rows)}


FRAME, ID = st.integers(1, COUNT), st.integers(1, 5)
EDITS = st.one_of(
    st.fixed_dictionaries({"op": st.just(op), **fields})
    for op, fields in {
        "add": {"frame": FRAME, "box": st.just(BOX)},
        "move": {"track": ID, "frame": FRAME, "box": st.just(BOX)},
        "absent": {"track": ID, "first": FRAME, "last": FRAME},
        "split": {"track": ID, "frame": FRAME},
        "merge": {"track": ID, "other": ID},
        "delete": {"tracks": st.lists(ID, min_size=1, max_size=1)},
        "rename": {"track": ID, "label": st.sampled_from(["=a", "b"]), "name": st.sampled_from(["<i>", "é"])},
        "check": {"tracks": st.lists(ID, min_size=1, max_size=1), "checked": st.booleans()},
        "undo": {},
        "redo": {},
    }.items()
)


@given(edits=st.lists(EDITS, min_size=10, max_size=30))
def test_any_edits_match_a_model_and_survive_reopening(tmp_path_factory, squares, edits):
    result = broken_result(tmp_path_factory.mktemp("edits") / "result", squares)
    original = {path: path.read_bytes() for path in result.iterdir()}
    with Project.open(result) as project:
        done, undone, new_id = [plain(project)], [], 4
        for edit in edits:
            if edit["op"] in ("undo", "redo"):
                source, target = (done, undone) if edit["op"] == "undo" else (undone, done)
                if valid := len(source) > (source is done):
                    target.append(source.pop())
            elif valid := (after := expected_after(done[-1], edit, new_id)) is not None:
                done, undone, new_id = [*done, after], [], new_id + (new_id in after)
            if valid:
                project.edit(edit)
            else:
                with pytest.raises(InputError):
                    project.edit(edit)
            assert plain(project) == done[-1]
        descriptions = project.descriptions()
    with Project.open(result) as project:
        assert plain(project) == done[-1] and project.descriptions() == descriptions
    assert original == {path: path.read_bytes() for path in original}


def test_a_journal_cut_at_any_byte_opens_with_its_whole_edits(result):
    with Project.open(result) as project:
        states = [plain(project)]
        for edit in ({"op": "merge", "track": 1, "other": 3}, {"op": "rename", "track": 1, "name": "Åke"}):
            project.edit(edit)
            states.append(plain(project))
    path = result / "review/edits.jsonl"
    data = path.read_bytes()
    assert json.loads(data.splitlines()[0])["format_version"] == 1
    for length in [0, 3, *range(20, len(data), 23), len(data) - 1, len(data)]:
        path.write_bytes(data[:length])
        with Project.open(result) as project:
            assert plain(project) == states[max(data[:length].count(b"\n") - 1, 0)]
            project.edit({"op": "delete", "tracks": [2]})
        with Project.open(result) as project:
            assert 2 not in project.tracks()


def test_an_edit_that_cannot_be_saved_is_not_made(project):
    (project.folder / "edits.jsonl").mkdir()
    with pytest.raises(InputError, match=r"edits\.jsonl"):
        project.edit({"op": "delete", "tracks": [2]})
    assert 2 in project.tracks() and project.descriptions()["undo"] is None


def test_a_repeated_edit_counts_once_and_a_stale_one_is_refused(result):
    add = {"op": "add", "frame": 1, "box": BOX}
    with Project.open(result) as project:
        assert project.edit_from_tab(add, "first", 1, 0).track == 4
    with Project.open(result) as project:
        assert project.edit_from_tab(add, "first", 1, 0).track == 4 and len(project.tracks()) == 4
        with pytest.raises(InputError, match="another tab"):
            project.edit_from_tab(add, "second", 1, 0)
        assert project.edit_from_tab(add, "second", 2, 1).track == 5


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"op": "move", "track": 1, "frame": COUNT + 1, "box": BOX}, "from 1 to 40"),
        ({"op": "move", "track": 1, "frame": 1, "box": [400, 0, 9, 9]}, "at least a pixel"),
        ({"op": "move", "track": 1, "frame": 1, "box": [0, 0, "x", 9]}, "4 numbers"),
        ({"op": "rename", "track": 1, "name": "x" * 81}, "at most 80"),
        ({"op": "rename", "track": 1, "name": "a\nb"}, "one line"),
        ({"op": "rename", "track": 1, "label": "\ud800"}, "one line"),
        ({"op": "regions", "regions": [{"kind": "line", "points": [[1, 1], [1, 1]]}]}, "two different"),
        ({"op": "regions", "regions": [{}] * 33}, "at most 32"),
        ({"op": ["paint"]}, "unknown op"),
    ],
)
def test_a_bad_edit_is_refused_and_not_saved(project, edit, cause):
    with pytest.raises(InputError, match=cause):
        project.edit(edit)
    assert not (project.folder / "edits.jsonl").exists()


def test_only_what_a_person_saw_counts_as_checked(project):
    project.edit({"op": "follow", "track": 1, "rows": [[15, "occluded", 0.3, *red(15)], [16, "lost", 0]]})
    project.edit({"op": "absent", "track": 1, "first": 1, "last": 2})
    project.edit({"op": "check", "tracks": [1], "checked": True})
    assert project.table(checked=True).rows.frames.tolist() == list(range(3, 15))
    others = project.table(checked=False).rows
    assert others.frames[others.ids == 1].tolist() == [15] and project.tracks()[1].rows.states[0] == ABSENT


def test_edits_are_refused_for_other_results_a_second_server_and_a_newer_format(result):
    with Project.open(result) as project:
        project.edit({"op": "delete", "tracks": [2]})
        with pytest.raises(InputError, match="another review has it open"), Project.open(result):
            pass
    with Project.open(result / "review") as project:
        assert list(project.tracks()) == [1, 3]
    path = result / "review/edits.jsonl"
    saved = path.read_text()
    for text, cause in (
        (saved.replace('"format_version":1', '"format_version":2'), "newer aerozoo"),
        (saved + '{"op":"split","track":9}\n', "line 3: there is no track 9"),
        ("my own notes", "is not aerozoo's journal"),
    ):
        path.write_text(text)
        with pytest.raises(InputError, match=cause), Project.open(result):
            pass
    path.write_text(saved)
    (result / "tracks.csv").write_text((result / "tracks.csv").read_text().replace("0.9000", "0.8000"))
    with pytest.raises(InputError, match="its edits belong to"), Project.open(result):
        pass


def test_footage_alone_keeps_its_edits_beside_it_and_leaves_nothing_without_any(tmp_path, squares):
    video = Path(shutil.copy(squares, tmp_path))
    with Project.open(video):
        pass
    assert list(tmp_path.iterdir()) == [video]
    with Project.open(video) as project:
        project.edit({"op": "add", "frame": 3, "box": BOX})
    with Project.open(tmp_path / "squares.mp4.review") as project:
        assert list(project.tracks()) == [1]


@pytest.mark.parametrize("folder", ["follow", "track"])
def test_results_of_version_1_open_with_or_without_their_footage(version_1, folder):
    with Project.open(Path(folder)) as project:
        assert project.originals.annotated and len(project.table()) == 6 == project.clip.count
        project.edit({"op": "rename", "track": 1, "name": "walker"})
    with Project.open(Path(folder), Path("clip.mp4")) as project:
        assert not project.originals.annotated and project.tracks()[1].info.name == "walker"
        assert project.table().rows.boxes[0] == pytest.approx([58, 18, 11, 38], abs=1)


def test_a_result_of_follow_keeps_its_states(aerozoo, squares, tmp_path):
    box = ",".join(map(str, red(5)))
    quick = "tracker=kcf", "loop=none", "--no-video", "--no-crops"
    assert aerozoo("follow", squares, "--box", box, "--start", 5, *quick, "--out", tmp_path).status == 0
    log = [json.loads(line) for line in (tmp_path / "frames.jsonl").read_text().splitlines()]
    log[9]["state"] = "occluded"
    (tmp_path / "frames.jsonl").write_text("".join(json.dumps(one) + "\n" for one in log))
    with Project.open(tmp_path) as project:
        rows = project.tracks()[1].rows
    assert [STATES[state] for state in rows.states] == [one["state"] for one in log[4:]]
