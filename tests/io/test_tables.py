"""Tables whose rows or columns could be taken for something else."""

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zoo
from zoo import notices
from zoo.datasets.mot.labels import read_labels
from zoo.datasets.mot.motchallenge import read_detections, read_tracks
from zoo.datasets.sot.box_files import read_box_file, read_boxes
from zoo.datasets.sot.layouts import find_sequences
from zoo.errors import InputError
from zoo.flight.cameras import Intrinsics
from zoo.flight.locating.observations import read_follow_results, read_observations
from zoo.flight.simulation.inputs import read_route
from zoo.io.tables import read_table
from zoo.pipelines.follow import FollowJob

ABSENT = [np.nan] * 4


def saved(folder, text, name="rows.csv"):
    (folder / name).write_text(text, "utf-8")
    return folder / name


def moving(form):
    """Nine rows of a 20×40 box that moves right."""
    rows = (form.format(f=f, x=100 + 7 * f, x2=120 + 7 * f) for f in range(1, 10))
    return "".join(f"{row}\n" for row in rows)


@pytest.mark.parametrize("note", ["a;b", "a\tb", "a|b", '"a, b; c"'])
@pytest.mark.parametrize("header", ["", "Flight 7\nnote,time,u,v\n"])
def test_a_separator_inside_a_text_cell_splits_nothing(tmp_path, header, note):
    table = read_table(saved(tmp_path, f"{header}{note},0.5,3,4\nc,1.5,5,6\n"))
    assert table.numbers([1, 2, 3]).tolist() == [[0.5, 3, 4], [1.5, 5, 6]]


@pytest.mark.parametrize("second", ["2,3,4,5\n", "2,3,4,5,e,f,g,h\n"])
def test_rows_of_much_text_under_a_header_are_data(tmp_path, second):
    path = saved(tmp_path, f"x,y,w,h,file,by,note,more\n1,2,3,4,a,b,c,d\n{second}")
    assert read_boxes(path).tolist() == [[1, 2, 3, 4], [2, 3, 4, 5]]


def test_a_row_of_units_belongs_to_the_header(tmp_path):
    assert read_boxes(saved(tmp_path, "h,w,y,x\npx,px,px,px\n4,3,2,1\n")).tolist() == [[1, 2, 3, 4]]
    with pytest.raises(InputError, match=r"time \(ms\)"):
        read_route(saved(tmp_path, "time,x,y,z\nms,m,m,m\n0,0,0,1\n100,0,0,1\n"))


def test_a_spreadsheets_error_is_no_comment(tmp_path):
    with pytest.raises(InputError, match="line 3: expected a number, found '#REF!'"):
        read_tracks(saved(tmp_path, "# 1,2,3,4,5,6\n1,1,5,5,9,9\n#REF!,1,5,5,9,9\n"))


@given(
    st.lists(st.none() | st.tuples(*[st.integers(2, 99)] * 4), min_size=1, max_size=4).filter(any),
    st.sampled_from([",", ";", "\t"]),
    st.sampled_from(["", "NA", "#N/A", "None"]),
    st.booleans(),
    st.sampled_from(["xywh", "0123", ""]),
)
def test_absences_survive_each_way_that_pandas_writes_them(tmp_path_factory, boxes, mark, gap, index, header):
    rows = [[*header]] * bool(header) + [
        [gap] * 4 if box is None else [f"{v}.0" for v in box] for box in boxes
    ]
    if index:
        rows = [[str(i) if i >= 0 else "", *row] for i, row in enumerate(rows, start=-bool(header))]
    path = saved(tmp_path_factory.mktemp("pandas"), "".join(mark.join(row) + "\n" for row in rows))
    np.testing.assert_array_equal(read_boxes(path), [box or ABSENT for box in boxes])


def test_a_first_row_that_holds_only_its_index_is_an_absence(tmp_path):
    np.testing.assert_array_equal(read_boxes(saved(tmp_path, "0,,,,\n1,5,6,7,8\n")), [ABSENT, [5, 6, 7, 8]])


@pytest.mark.parametrize("spaced", ["truth", "result"])
@pytest.mark.parametrize("rows", ["1,2,9,9\n,,,\n5,6,9,9\n,,,\n", "1,2,9,9\n5,6,9,9\n,,,\n"])
def test_empty_rows_are_spacing_where_the_length_says_so(tmp_path, spaced, rows):
    texts = {"truth": "1,2,9,9\n5,6,9,9\n", "result": "1,2,9,9\n5,6,9,9\n", spaced: f"x,y,w,h\n{rows}"}
    files = [saved(tmp_path, text, f"{name}.csv") for name, text in texts.items()]
    assert zoo.evaluate_sot(*files).scores()["tracking_recall"] == 1


@pytest.mark.parametrize(("frames", "start"), [(3, 1), (2, 0)])
def test_the_frame_count_distinguishes_an_absence_from_spacing(tmp_path, frames, start):
    saved(tmp_path, "x,y,w,h\n,,,\n1,2,9,9\n5,6,9,9\n", "groundtruth.csv")
    for number in range(frames):
        PIL.Image.new("L", (32, 32)).save(tmp_path / f"{number}.png")
    assert FollowJob.of(find_sequences(tmp_path)[0]).start == start


@pytest.mark.parametrize(
    "form",
    [
        *("{f},{x},50,20,40,0.9", "{f},{x},50,20,40,1", "{f},{x},50,20,40,90", "{f},{x}.5,50,20,40,90"),
        *("{f},{x},50,20,40,0.9,2", "{f},{x},50,20,40,2,0.9", "{f},{x},50,20,40,0,0.9", "{f},{x},50,20,40"),
        *("{f},2,0.9,{x},50,20,40", "{f},-1,{x},50,20,40,2,0.9", "{f},-1,{x},50,{x2},90,0.9"),
    ],
)
def test_detections_in_another_order_ask_for_a_header(tmp_path, form):
    with pytest.raises(InputError, match=r"add (a|the) header"):
        read_detections(saved(tmp_path, moving(form)))


@pytest.mark.parametrize(
    "form",
    [
        *("{f},{x},50,20,40,0.9", "{f},{x},50,20,40,1.0", "{f},{x},50,20,40,90", "{x},50,20,40,0.9"),
        *("{f},1,{x},50,20,40", "{f},1,{x},50,20,40,0.9", "{f},1,{x},50,20,40,0.9,2", "{x},50,{x2},90"),
    ],
)
def test_one_subjects_boxes_with_other_columns_ask_for_a_header(tmp_path, form):
    with pytest.raises(InputError, match="a header"):
        read_box_file(saved(tmp_path, moving(form)))


@pytest.mark.parametrize("read", [read_boxes, lambda path: read_detections(path).boxes])
def test_the_advised_header_gives_the_true_boxes(tmp_path, read):
    path = saved(tmp_path, "frame,x,y,w,h,score\n" + moving("{f},{x},50,20,40,0.9"))
    assert read(path).tolist() == [[100 + 7 * f, 50, 20, 40] for f in range(1, 10)]


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_box_file, "0.5,0.5,0.1,0.2\n", "fractions of the image"),
        (read_tracks, "frame,id,x,y,w,h\n1,1,0.5,0.5,0.1,0.2\n", "fractions of the image"),
        (read_boxes, "x,y,w,h,angle\n1,2,3,4,0\n1,2,3,4,30\n", "line 3: angle is 30"),
        (read_labels, "frame,id,x,y,w,h,outside\n1,1,2,3,4,5,1\n", "line 2: outside is 1"),
        (read_boxes, "x (centre),y (centre),w,h\n1,2,3,4\n", "a centre"),
        (read_boxes, "y,x,h,w\n1,1,2,3,4\n", "must name each of its 5 columns"),
        (read_tracks, "id,frame,x,y,w,h\n1,2,3,4,5,6,1,-1\n", "8 values under a header of 6"),
        (read_route, "x,y,z\n0,0,0,1\n1,0,0,1\n", "4 values under a header of 3"),
    ],
)
def test_a_column_that_changes_the_meaning_is_refused(tmp_path, read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(tmp_path, text))


@pytest.mark.parametrize("flags", ["visible\n1\n0", "absent\nFalse\nTrue", "exist\nyes\nno"])
def test_a_named_flag_marks_an_absence(tmp_path, flags):
    text = "".join(map("{},{}\n".format, ["x,y,w,h", "1,2,3,4", "1,2,3,4"], flags.split()))
    np.testing.assert_array_equal(read_boxes(saved(tmp_path, text)), [[1, 2, 3, 4], ABSENT])


def test_seqinfo_names_the_folder_of_the_frames(tmp_path):
    saved(tmp_path, "[Sequence]\nname=a\n  frameRate=5 ; slow\n  imDir=thermal\n", "seqinfo.ini")
    for folder, count in (("img1", 2), ("thermal", 3)):
        (tmp_path / folder).mkdir()
        for number in range(count):
            PIL.Image.new("L", (8, 8)).save(tmp_path / folder / f"{number}.png")
    footage = zoo.frames(tmp_path)
    assert (footage.count, footage.rate) == (3, 5)


@pytest.mark.parametrize(
    ("flags", "cause"), [("NaN\n1\n0\n", "line 1: a flag"), ("#REF!\n1\n0\n", "2 values")]
)
def test_a_damaged_tag_file_is_refused(tmp_path, flags, cause):
    saved(tmp_path, "1,2,9,9\n" * 3, "groundtruth.txt")
    saved(tmp_path, flags, "occlusion.tag")
    with pytest.raises(InputError, match=cause):
        find_sequences(tmp_path)


def test_boxes_that_are_partly_nan_are_counted(tmp_path):
    with notices.collect() as told:
        read_box_file(saved(tmp_path, "NaN,2,9,9\nNaN,NaN,NaN,NaN\n1,2,9,9\n"))
    assert "1 rows mix NaN" in told.warnings[0]


def test_a_damaged_observation_is_not_taken_for_no_view(tmp_path):
    saved(tmp_path, '{"state": "tracking.", "time": 0, "box": [1, 2, 3, 4]}', "frames.jsonl")
    with pytest.raises(InputError, match="line 1: the state"):
        read_follow_results(tmp_path / "frames.jsonl", Intrinsics.ideal(640, 480, 60))
    with pytest.raises(InputError, match="line 2: only one of u and v"):
        read_observations(saved(tmp_path, "time,camera,u,v\n0,north,NaN,4\n"), {"north": None})
