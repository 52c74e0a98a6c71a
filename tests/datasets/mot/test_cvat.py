"""CVAT's XML and MOT exports, laid out as its writers lay them out."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zoo
from zoo import notices
from zoo.datasets.detection.layouts import read_set
from zoo.datasets.mot.labels import read_labels
from zoo.errors import InputError
from zoo.structures.boxes import enclose_rotated

DUMPED = "<dumped>2025-01-01</dumped>"


def box(frame, x=0, more="", inner="", keyframe=1):
    corners = f'xtl="{x}" ytl="40" xbr="{x + 60}" ybr="60"'
    return f'<box frame="{frame}" keyframe="{keyframe}" {corners} {more}>{inner}</box>'


def track(*shapes, number=0, more=""):
    return f'<track id="{number}" label="car" {more}>{"".join(shapes)}</track>'


def task(start, stop, step=1, number=1, subset="default", tag="task"):
    return (
        f"<{tag}><id>{number}</id><name>flight{number}</name><size>{len(range(start, stop + 1, step))}</size>"
        f"<subset>{subset}</subset><start_frame>{start}</start_frame><stop_frame>{stop}</stop_frame>"
        f"<frame_filter>{f'step={step}' if step > 1 else ''}</frame_filter></{tag}>"
    )


def export(folder, body, meta=""):
    folder.mkdir(exist_ok=True)
    path = folder / "annotations.xml"
    path.write_text(f"<annotations><version>1.1</version><meta>{meta}</meta>{body}</annotations>")
    return path


def results(path, lefts):
    """One track, from each frame's left edge."""
    path.write_text("".join(f"{frame},1,{x},40,60,20,1,1,-1,-1\n" for frame, x in lefts.items()))
    return path


def errors(truth, found):
    scores = zoo.evaluate_mot(truth, found).scores()
    return scores["fp"], scores["fn"]


@given(st.tuples(*[st.floats(1, 500)] * 4), st.floats(-720, 720))
def test_a_rotated_box_is_enclosed_as_opencv_encloses_it(xywh, degrees):
    x, y, w, h = xywh
    corners = cv2.boxPoints(((x + w / 2, y + h / 2), (w, h), degrees))
    expected = [*corners.min(axis=0), *np.ptp(corners, axis=0)]
    np.testing.assert_allclose(enclose_rotated(xywh, degrees), expected, atol=0.01)


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        (box(0, 70, 'rotation="90.00"'), [90, 20, 20, 60]),
        (box(0, 70, 'outside="false"'), [70, 40, 60, 20]),
        ('<polygon frame="0" points="5.0,9.0;30.0,2.0;12.0,20.0"/>', [5, 2, 25, 18]),
        ('<mask frame="0" rle="0, 12" left="7" top="8" width="4" height="3"/>', [7, 8, 4, 3]),
        ('<ellipse frame="0" cx="50" cy="40" rx="20" ry="10"/>', [30, 30, 40, 20]),
    ],
)
def test_a_shape_gives_the_upright_box_around_it(tmp_path, shape, expected):
    np.testing.assert_allclose(read_labels(export(tmp_path, track(shape))).objects.boxes, [expected])


def test_a_rotated_ellipse_gives_the_box_around_its_outline(tmp_path):
    shape = '<ellipse frame="0" cx="50" cy="40" rx="20" ry="10" rotation="30"/>'
    angles = np.linspace(0, 2 * np.pi, 4000)
    outline = (20 * np.cos(angles) + 10j * np.sin(angles)) * np.exp(1j * np.pi / 6) + 50 + 40j
    expected = [outline.real.min(), outline.imag.min(), np.ptp(outline.real), np.ptp(outline.imag)]
    np.testing.assert_allclose(
        read_labels(export(tmp_path, track(shape))).objects.boxes[0], expected, atol=1e-3
    )


def test_an_object_is_absent_from_its_outside_shape_until_it_returns(tmp_path):
    path = export(tmp_path, track(box(0), box(1, more='outside="1"'), box(3)), task(0, 3) + DUMPED)
    assert errors(path, results(tmp_path / "a.txt", {1: 0, 2: 0, 3: 0, 4: 0})) == (2, 0)


def test_a_file_of_keyframes_is_interpolated_and_held_to_the_end(tmp_path):
    path = export(tmp_path, track(box(0, 0, 'rotation="350"'), box(4, 40, 'rotation="10"')), task(0, 6, 2))
    with notices.collect() as told:
        rows = read_labels(path).objects
    assert rows.frames.tolist() == [1, 3, 5, 7] and "2 boxes were interpolated" in told.warnings[0]
    np.testing.assert_allclose(rows.boxes[1], [20, 40, 60, 20])
    np.testing.assert_allclose(rows.boxes[3], rows.boxes[2])


@pytest.mark.parametrize("tag", ["task", "job"])
@pytest.mark.parametrize("footage", ["source", "exported"])
def test_only_the_frames_of_the_tasks_range_and_step_are_scored(tmp_path, tag, footage):
    shapes = [box(frame, 20 * frame) for frame in (4, 7, 10)]
    path = export(tmp_path, track(*shapes), task(4, 10, 3, tag=tag) + DUMPED)
    lefts = {f + 1: 20 * f for f in range(15)} if footage == "source" else {1: 80, 2: 140, 3: 200}
    with notices.collect() as told:
        assert errors(path, results(tmp_path / "a.txt", lefts)) == (0, 0)
    assert ("left out 12 boxes" if footage == "source" else "3 labelled frames") in told.warnings[0]


def test_deleted_frames_are_not_scored(tmp_path):
    path = export(tmp_path, track(box(0), box(1, keyframe=0), box(3, keyframe=0)), task(0, 4) + DUMPED)
    assert read_labels(path).frames.tolist() == [1, 2, 4]
    assert errors(path, results(tmp_path / "a.txt", dict.fromkeys(range(1, 6), 0))) == (0, 0)
    with pytest.raises(InputError, match="deleted frames"):
        read_set(path)


def test_each_task_of_a_project_is_a_sequence_with_its_own_frames(tmp_path):
    tasks = task(0, 1, 1, 1, "train") + task(0, 1, 1, 2, "train") + task(0, 1, 1, 3, "val")
    body = "".join(
        track(box(first, 100 * n), box(first + 1, 100 * n), number=n, more=f'task_id="{n}"')
        for n, first in ((1, 0), (2, 2), (3, 0))
    )
    path = export(tmp_path / "truth", body, f"<project><tasks>{tasks}</tasks></project>{DUMPED}")
    for n in (1, 2, 3):
        results(tmp_path / f"flight{n}.txt", {1: 100 * n, 2: 100 * n})
    scores = zoo.evaluate_mot(path, tmp_path).scores()
    assert {name: each["hota"] for name, each in scores["sequences"].items()} == {
        f"flight{n}": 1 for n in (1, 2, 3)
    }
    with pytest.raises(InputError, match="project of 3 tasks"):
        read_labels(path)


def test_a_folder_of_exports_names_its_sequences_by_their_folders(tmp_path):
    (tmp_path / "truth").mkdir()
    for name, x in (("north", 0), ("south", 200)):
        export(tmp_path / "truth" / name, track(box(0, x)))
        results(tmp_path / f"{name}.txt", {1: x})
    assert errors(tmp_path / "truth", tmp_path) == (0, 0)


def test_the_image_form_needs_track_ids_for_tracking(tmp_path):
    shape = '<image id="{}"><box label="car" xtl="0" ytl="40" xbr="60" ybr="60">{}</box></image>'
    with pytest.raises(InputError, match="CVAT for video"):
        read_labels(export(tmp_path, shape.format(0, "")))
    body = "".join(shape.format(frame, '<attribute name="track_id">7</attribute>') for frame in (0, 2))
    path = export(tmp_path, body)
    assert read_labels(path).objects.ids.tolist() == [7, 7]
    assert errors(path, results(tmp_path / "a.txt", {1: 0, 2: 0, 3: 0})) == (0, 0)


def test_an_ignored_shape_is_not_penalised_either_way(tmp_path):
    flag = '<attribute name="ignored">{}</attribute>'
    path = export(tmp_path, track(box(0, inner=flag.format("false")), box(1, inner=flag.format("true"))))
    for lefts in ({1: 0}, {1: 0, 2: 0}):
        assert errors(path, results(tmp_path / "a.txt", lefts)) == (0, 0)
    (clip,) = read_set(path)
    assert (clip.objects.frames.tolist(), clip.ignored.frames.tolist()) == ([1], [2])


def test_shapes_without_a_box_and_grouped_parts_are_counted(tmp_path):
    part = '<polygon frame="0" points="0,0;9,0;9,9"/>'
    body = "".join(track(part, number=n, more='group_id="4"') for n in (0, 1))
    body += track('<skeleton frame="0"><points label="head" points="1,1"/></skeleton>', number=2)
    with notices.collect() as told:
        assert len(read_labels(export(tmp_path, body)).objects) == 2
    assert "1 <skeleton>" in told.warnings[0] and "2 shapes of one label share" in told.warnings[1]


@pytest.mark.parametrize(
    ("body", "meta", "cause"),
    [
        (track('<points frame="0" points="1,1"/>'), "", "holds only 1 <points>"),
        (track('<blob frame="0"/>'), "", "track 0: <blob>"),
        (track(box(0, more='outside="maybe"')), "", "track 0: outside must be"),
        (track(box(0, more='rotation="nan"')), "", "track 0: frame 0 is not finite"),
        (track(box(0), box(0)), "", "track 0: frame 0 is repeated"),
        (track(box(1)), task(0, 4, 2), "track 0: frame 1 does not fit"),
        (track(box(0)), "<task><flipped>True</flipped></task>", "flipped"),
        (
            track(*(f'<polygon frame="{f}" keyframe="1" points="0,0;9,9"/>' for f in (0, 5))),
            "",
            "not interpol",
        ),
    ],
)
def test_what_is_not_honoured_is_refused_by_name(tmp_path, body, meta, cause):
    with pytest.raises(InputError, match=cause):
        read_labels(export(tmp_path, body, meta))


def test_another_tools_xml_is_refused(tmp_path):
    (tmp_path / "a.xml").write_text("<sequence><frame num='1'/></sequence>")
    with pytest.raises(InputError, match="holds <sequence>"):
        read_labels(tmp_path / "a.xml")


def mot_export(folder, *rows):
    (folder / "gt").mkdir()
    (folder / "gt/labels.txt").write_text("delivery van\nbird")
    (folder / "gt/gt.txt").write_text("".join(f"{row},1.0\n" for row in rows))
    return folder


def test_a_mot_export_has_its_own_classes_and_ignored_boxes(tmp_path):
    labels = read_labels(mot_export(tmp_path, "1,1,0,0,9,9,1,1", "1,2,20,0,9,9,0,2"))
    assert (labels.protocol, labels.names) == ("plain", {1: "delivery van", 2: "bird"})
    assert (labels.objects.ids.tolist(), labels.distractors.ids.tolist()) == ([1], [2])


def test_boxes_outside_tracks_serve_detection_but_are_no_tracks(tmp_path):
    folder = mot_export(tmp_path, "1,-1,0,0,9,9,1,1", "2,-1,20,0,9,9,1,2")
    assert read_labels(folder, identities=False).objects.classes.tolist() == [1, 2]
    with pytest.raises(InputError, match="line 1: ID -1"):
        read_labels(folder)


def test_untracked_boxes_among_tracks_are_objects_of_one_frame(tmp_path):
    folder = mot_export(tmp_path, "1,1,0,0,9,9,1,1", "1,-1,20,0,9,9,1,2", "2,-1,50,0,9,9,1,2")
    with notices.collect() as told:
        assert read_labels(folder).objects.ids.tolist() == [1, 2, 3]
    assert "2 boxes are in no track" in told.warnings[0]


def test_a_mot_exports_frames_are_the_numbers_of_its_images(tmp_path):
    folder = mot_export(tmp_path, "0,1,0,0,9,9,1,1", "10,1,0,0,9,9,1,1")
    (folder / "img1").mkdir()
    for number in (0, 5, 10):
        (folder / f"img1/{number:06d}.jpg").touch()
    assert read_labels(folder).objects.frames.tolist() == [1, 3]


def test_a_class_that_labels_txt_lacks_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 1: class 3, but labels\.txt"):
        read_labels(mot_export(tmp_path, "1,1,0,0,9,9,1,3"))
