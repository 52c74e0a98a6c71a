import csv
import io

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from zoo import InputError
from zoo.io.sheets import read_sheet, text_cell, write_sheet
from zoo.io.track_sheets import read_track_table, write_track_table
from zoo.structures.rows import Rows
from zoo.structures.track_table import TrackTable

HEADER = "frame,time,id,class,score,x,y,w,h\n"
ROW = "1,0.5,7,car,0.9,1.5,2,3,4\n"
TEXTS = st.text(st.sampled_from("=+-@#'\",;|\t\r\n 01.:/aé車"), min_size=1, max_size=6)


@pytest.mark.parametrize(
    "text",
    ["=1+1", "+1", "-a", "@A1", "\t=1", " =1", "#N/A", "007", "1e5", "1-2", "3:4", "TRUE", "Mar-1", "1" * 17],
)
def test_what_a_spreadsheet_would_convert_is_marked_as_text(text):
    assert next(csv.reader(io.StringIO(text_cell(text)))) == [f"'{text}"]


@pytest.mark.parametrize("text", ["car", "e-bike", "3", "0001.jpg", "day 2/a.mp4", "may", "車"])
def test_ordinary_names_are_written_as_they_are(text):
    assert text_cell(text) == text


@given(st.lists(TEXTS, min_size=1, max_size=5, unique=True))
@example(["a\r\nb", "a ", "'", '"', "#1"])
def test_names_read_back_unchanged(tmp_path_factory, names):
    path, count = tmp_path_factory.mktemp("sheet") / "tracks.csv", len(names)
    rows = Rows(np.ones(count, int), np.arange(count), np.ones((count, 4)), np.ones(count), np.arange(count))
    write_track_table(
        path, TrackTable(rows, np.zeros(count), tuple(names), {"speed": np.full(count, np.nan)})
    )
    found = read_track_table(path, names)
    assert found.class_names() == names and np.isnan(found.columns["speed"]).all()
    write_sheet(path, ["name", "n"], [(name, 1) for name in names])
    assert [row.text("name") for row in read_sheet(path, ["name"])] == names


def test_a_spreadsheets_copy_reads_the_same(tmp_path):
    saved = "\ufeffMy tracks\r\n" + (HEADER.title() + ",,,\n" + ROW).replace(",", ";").replace(".", ",")
    (tmp_path / "tracks.csv").write_text(saved, "utf-8", newline="")
    table = read_track_table(tmp_path / "tracks.csv")
    assert (table.rows.boxes.tolist(), table.times.tolist(), table.names) == (
        [[1.5, 2, 3, 4]],
        [0.5],
        ("car",),
    )


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (ROW, "twice"),
        ("0" + ROW[1:], "at least 1"),
        ("2,0.5,7,car,0.9,1,2", "7 values"),
        ("2,0,5,7,car,0,9,1,2,3,4", "11 values"),
        ("2,0.5,7,car,0.9,#REF!,2,3,4", "x must be a number"),
        ("2,0.5,7,car,0.9,1,2,-3,4", "negative"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, cause):
    (tmp_path / "tracks.csv").write_text(HEADER + ROW + row)
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        read_track_table(tmp_path / "tracks.csv")
