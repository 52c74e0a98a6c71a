import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.datasets.sot.box_files import box_row, read_boxes
from zoo.datasets.sot.layouts import find_sequences
from zoo.errors import InputError

CLEAN = [[1.5, 2, 30, 40], [np.nan] * 4, [5, 6, 70, 80]]


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2,30,40\nNaN,NaN,NaN,NaN\n5,6,70,80",
        "\ufeff1.5\t2\t30\t40\r\n\r\nnan nan nan nan\r\n5, 6, 70, 80,\r\n\r\n",
        "Flight 7, left camera\n\nX;Y;W;H\n1,5;2;30;40\nNAN;NAN;NAN;NAN\n;;;\n5;6;70;80\n",
        "Height,Width,Frame,Y,X\n80,70,3,6,5\n40,30,1,2,1.5\nNaN,NaN,2,NaN,NaN\n",
        "bbox_y,bbox_x,Height (px),Width (px)\n2,1.5,40,30\nNaN,NaN,NaN,NaN\n6,5,80,70\n",
        "Frame ID,x,y,w,h\n2,,,,\n1,1.5,2,30,40\n3,5,6,70,80\n",
        "x,y,w,h,outside\n1.5,2,30,40,0\n9,9,9,9,1\n5,6,70,80,0\n",
        "x1,y1,x2,y2,x3,y3,x4,y4\n1.5,2,31.5,2,31.5,42,1.5,42\nNaN,NaN,NaN,NaN\n5,6,70,80\n",
        "1,1.5,2,30,40,0\n2,9,9,9,9,1\n3,5,6,70,80,0\n",
        "1.5,2,31.5,2,31.5,42,1.5,42\nNaN,NaN,NaN,NaN\n40,6,75,46,40,86,5,46\n",
    ],
)
def test_every_way_of_saving_gives_the_same_boxes(tmp_path, text):
    (tmp_path / "boxes.txt").write_text(text, "utf-8", newline="")
    np.testing.assert_array_equal(read_boxes(tmp_path / "boxes.txt"), CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no boxes"),
        ("1,2,3,4\n1,2,3\n", "line 2: found 3 values"),
        ("1,2,3,4\n\n1,2,oops,4\n", "line 3: expected a number"),
        ("x1,y1,x2,y2\n1,2,3,4\n", "corners"),
        ("x_min,y_min,x_max,y_max\n1,2,3,4\n", "corners"),
        ("frame,x,y,w\n1,2,3,4\n", "no column 'h'"),
        ("xtl,ytl,xbr,ybr\n1,2,3,4\n", "corners"),
        ("x0,y0,x1,y1\n1,2,3,4\n", "corners"),
        ("Center X,Center Y,w,h\n1,2,3,4\n", "a centre"),
        ("frame,id,x1,y1,x2,y2,score,class\n1,1,2,3,4,5,1,0\n", "corners"),
        ("frame,x,y,w,h\n1,1,,3,4\n", "line 2: expected a number"),
        ("frame,x,y,w,h\n1,1,2,3,4\n3,1,2,3,4\n", "line 3: expected frame 2"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, text, message):
    (tmp_path / "boxes.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_boxes(tmp_path / "boxes.txt")


@given(st.lists(st.none() | st.tuples(*[st.floats(-5000, 5000)] * 4), min_size=1, max_size=8))
def test_written_boxes_read_back(tmp_path_factory, boxes):
    path = tmp_path_factory.mktemp("boxes") / "boxes.txt"
    path.write_text("".join(map(box_row, boxes)))
    np.testing.assert_allclose(read_boxes(path), [box or [np.nan] * 4 for box in boxes], atol=0.0051)


@pytest.mark.parametrize(
    "name",
    ["OTB/tab_crlf_FaceOcc1.txt", "OTB/comma_Basketball.txt", "OTB/tab_Woman.txt", "UAV123/nan_group2_3.txt"],
)
def test_published_files_read_as_numpy_reads_them(data, name):
    lines = (data / "formats" / name).read_text().replace(",", " ").splitlines()
    np.testing.assert_array_equal(read_boxes(data / "formats" / name), np.loadtxt(lines))


def test_published_absences_attributes_and_tags(data):
    formats = data / "formats"
    person = find_sequences(formats / "LaSOT")[0]
    absent = np.loadtxt(formats / "LaSOT/absent/person-1.txt") == 1
    assert absent.any()
    np.testing.assert_array_equal(np.isnan(person.boxes[:, 0]), absent)
    assert {"full occlusion", "aspect ratio change"} <= set(
        person.subsets
    ) and "rotation" not in person.subsets
    for folder, tag in (("VOT2016_girl", "occlusion.label"), ("VOT2019_book", "occlusion.tag")):
        (sequence,) = find_sequences(formats / folder)
        np.testing.assert_array_equal(sequence.subsets["occluded frames"], np.loadtxt(formats / folder / tag))
    assert read_boxes(formats / "VOT2019_book/groundtruth.txt")[0].tolist() == [199, 49, 88, 64]
    assert read_boxes(formats / "TLP/Drone1.txt")[1].tolist() == [568, 306, 95, 230]


def test_files_beside_the_labels_count_in_any_letter_case_unless_hidden(tmp_path):
    (tmp_path / "groundtruth.txt").write_text("1,2,3,4\n" * 3)
    (tmp_path / "Out_Of_View.TXT").write_text("0,0,1")
    (tmp_path / "Occlusion.TAG").write_text("0\n1\n0\n")
    (tmp_path / "._Occlusion.tag").write_bytes(b"\x00\x05\x16\x07\xff")
    (sequence,) = find_sequences(tmp_path)
    assert np.isnan(sequence.boxes[:, 0]).tolist() == [False, False, True]
    assert {name: list(flags) for name, flags in sequence.subsets.items()} == {"occluded frames": [0, 1, 0]}


def test_otb_sequences_whose_labels_start_late(data, tmp_path):
    for name, file in (("David", "start300_David.txt"), ("Tiger1", "start6_Tiger1.txt")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "groundtruth_rect.txt").write_bytes((data / "formats/OTB" / file).read_bytes())
    david, tiger = find_sequences(tmp_path)
    assert (david.first, tiger.first) == (299, 5)
    np.testing.assert_array_equal(tiger.boxes, read_boxes(data / "scorer_check/OTB100/gt/Tiger1.txt"))


def test_a_damaged_first_row_is_not_taken_for_a_title(tmp_path):
    (tmp_path / "boxes.txt").write_text("1,2,30,40;x,y\n5,6,70,80\n")
    with pytest.raises(InputError, match="line 1"):
        read_boxes(tmp_path / "boxes.txt")
