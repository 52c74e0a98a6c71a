"""MOTChallenge rows, `seqinfo.ini` and MDMT's XML as people save them."""

import pytest

import zoo
from zoo.datasets.mot.labels import read_labels
from zoo.datasets.mot.motchallenge import format_rows, read_detections, read_tracks
from zoo.datasets.mot.sequences import find_labelled, open_sequence
from zoo.errors import InputError

ROWS = "1,4,10.50,20.00,30.00,40.00,0.2500,2,-1,-1\n2,4,11.50,20.00,30.00,40.00,0.7500,2,-1,-1\n"


def saved(path, text):
    path.write_text(text, "utf-8")
    return path


def mdmt_xml(path, labels, frame=0):
    box = '<box frame="{}" xtl="{}" ytl="0" xbr="{}" ybr="10"/>'
    tracks = (
        f'<track id="{i}" label="{label}">{box.format(frame, 20 * i, 20 * i + 10)}</track>'
        for i, label in enumerate(labels)
    )
    return saved(path, f"<annotations>{''.join(tracks)}</annotations>")


@pytest.mark.parametrize(
    "header",
    [
        "frame,id,bb_left,bb_top,bb_width,bb_height,conf,class,a,b",
        "Flight 7 by the lake\n\nFrame,Track ID,X,Y,W,H,Detection score,Class,a,b",
        "Copyright of the test centre: the score of each frame of our seventh flight",
        "frame,obj_id,x,y,w,h,probability,category_id,a,b",
        "frame_no,identity,x,y,w,h,det_conf,cls_id,a,b",
    ],
)
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_header_changes_nothing(tmp_path, header, separator):
    path = saved(tmp_path / "rows.csv", f"{header}\n{ROWS}".replace(",", separator))
    assert format_rows(read_tracks(path)) == ROWS


@pytest.mark.parametrize("flag", ["active", "valid", "mark", "flag"])
def test_a_named_flag_still_marks_ignored_labels(tmp_path, flag):
    path = saved(tmp_path / "gt.csv", f"frame,id,x,y,w,h,{flag}\n1,1,0,0,5,5,1\n1,2,9,9,5,5,0\n")
    assert read_labels(path).objects.ids.tolist() == [1]


@pytest.mark.parametrize(
    "box",
    [
        *("cx,cy,w,h", "x_center,y_center,width,height", "xc,yc,w,h", "x (centre),y (centre),w,h"),
        *("x1,y1,x2,y2", "xtl,ytl,xbr,ybr", "bb_left,bb_top,bb_right,bb_bottom"),
    ],
)
def test_centres_and_corners_are_not_taken_for_a_box(tmp_path, box):
    with pytest.raises(InputError, match="top-left corner"):
        read_detections(saved(tmp_path / "det.csv", f"frame,id,{box},score\n1,-1,10,10,20,20,1\n"))


def test_a_partly_known_header_in_another_order_is_not_read_by_position(tmp_path):
    with pytest.raises(InputError, match="no column frame"):
        read_detections(saved(tmp_path / "det.csv", "step,id,x,y,w,h,class,score\n1,-1,9,9,5,5,0,0.9\n"))


def test_a_seqinfo_without_its_section_is_not_skipped(tmp_path):
    saved(tmp_path / "seqinfo.ini", "[Video]\nframeRate=5\nseqLength=9\n")
    with pytest.raises(InputError, match=r"seqinfo.ini: .*\[Sequence\]"):
        open_sequence(tmp_path)


@pytest.mark.parametrize("frame", [-1, 10**8, 10**20])
def test_an_impossible_xml_frame_is_named(tmp_path, frame):
    with pytest.raises(InputError, match=r"a\.xml, track 0"):
        read_labels(mdmt_xml(tmp_path / "a.xml", ["car"], frame))


def test_an_xml_class_has_one_number_in_all_sequences(tmp_path):
    for folder in ("truth", "results"):
        (tmp_path / folder).mkdir()
    mdmt_xml(tmp_path / "truth/a.xml", ["car"])
    mdmt_xml(tmp_path / "truth/b.xml", ["car", "bicycle"])
    saved(tmp_path / "results/a.txt", "1,1,0,0,10,10,1,2\n")
    saved(tmp_path / "results/b.txt", "1,1,0,0,10,10,1,2\n1,2,20,0,10,10,1,1\n")
    classes = zoo.evaluate_mot(tmp_path / "truth", tmp_path / "results", per_class=True).scores()["classes"]
    assert {name: scores["hota"] for name, scores in classes.items()} == {"car": 1, "bicycle": 1}


@pytest.mark.parametrize(("name", "protocol"), [("mine", "plain"), ("uav0000086_00000_v", "visdrone")])
def test_padding_in_the_last_columns_does_not_make_labels_visdrones(tmp_path, name, protocol):
    (tmp_path / f"{name}.txt").write_text("1,1,5,5,20,20,1,2,0,0\n1,2,50,5,20,20,1,3,0,0\n")
    assert read_labels(tmp_path / f"{name}.txt").protocol == protocol


def test_a_second_label_file_for_one_sequence_is_reported(tmp_path, caplog):
    for suffix in ("csv", "txt"):
        (tmp_path / f"a.{suffix}").write_text("1,1,5,5,20,20,1,1,1\n")
    assert find_labelled(tmp_path) == {"a": tmp_path / "a.csv"}
    assert "a.txt: is not read" in caplog.text
