"""The server through its requests: access, counts, positions, jobs and downloads."""

import csv
import http.client
import io
import json
import shlex
import socket
import threading
import xml.etree.ElementTree as ET
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
import yaml
from geo_sets import metres_between
from review_clips import COUNT, blue, red
from review_page import start_review
from websockets import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import zoo
from zoo.cli import main
from zoo.errors import InputError
from zoo.ops.homographies import project
from zoo.review.run import reviewing
from zoo.review.server import MAX_REQUEST_BYTES, SUBPROTOCOL
from zoo.review.training_set import annotations
from zoo.structures.boxes import iou

GATE = {"kind": "line", "name": "gate", "points": [[160, 0], [160, 240]]}
NAME = "=1+1,\"<b>&'$(id)"
TOKEN = "a-secret-of-16-or-more"


class Tab:
    def __init__(self, url, connection):
        self.url, self.socket, self._serial = url, connection, 0

    def receive(self, wanted):
        while True:
            data = self.socket.recv(300)
            message = json.loads(
                data if isinstance(data, str) else data[4 : 4 + int.from_bytes(data[:4], "little")]
            )
            if wanted(message):
                return message

    def ask(self, kind, /, **fields):
        self.socket.send(json.dumps({"id": 1, "type": kind} | fields))
        reply = self.receive(lambda message: message["type"] == "reply")
        if "error" in reply:
            raise InputError(reply["error"])
        return reply["result"]

    def edit(self, **edit):
        self._serial += 1
        revision = self.ask("tracks")["revision"]
        return self.ask("edit", edit=edit, tab=str(id(self)), serial=self._serial, revision=revision)

    def ended(self, job):
        def find(state):
            return next((one for one in state.get("jobs", ()) if one["id"] == job), {"status": "waiting"})

        return find(self.receive(lambda state: find(state)["status"] not in ("waiting", "running")))

    def run(self, kind, /, **fields):
        job = self.ended(self.ask(kind, **fields)["job"])
        assert job["status"] == "done", job
        return job

    def download(self, kind, **fields):
        status, body = get(self.url, self.run("download", kind=kind, **fields)["address"])
        assert status == 200
        return body if kind == "video" else zipfile.ZipFile(io.BytesIO(body))


def get(url, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=120)
    connection.request("GET", path, headers=headers)
    with connection.getresponse() as response:
        return response.status, response.read()


def sheet(archive, name):
    return list(csv.DictReader(io.StringIO(archive.read(name).decode())))


@pytest.fixture
def open_tab(stack):
    def opened(url, *protocols, **settings):
        settings |= {"proxy": None, "open_timeout": 120, "ping_interval": None, "max_queue": None}
        connection = connect(url.replace("http", "ws"), subprotocols=[SUBPROTOCOL, *protocols], **settings)
        return Tab(url, stack.enter_context(connection))

    return opened


@pytest.fixture
def tab(serve, result, open_tab):
    url, session = serve(result)
    opened = open_tab(url)
    opened.session = session
    return opened


def test_only_the_page_is_served_and_only_to_its_own_origin(tab, open_tab, squares, result):
    assert tab.url.startswith("http://127.0.0.1:") and get(tab.url, "/")[0] == 200
    address = tab.run("download", kind="tables")["address"]
    for path in (
        str(squares),
        "/../server.py",
        "/tracks.csv",
        "/download/",
        "/download/tables.zip",
        address[:-1],
    ):
        assert get(tab.url, path)[0] == 404
    for path in ("/", address):
        assert get(tab.url, path, Origin="http://elsewhere.example")[0] == 403
        assert get(tab.url, path, Host="elsewhere.example")[0] == 403
    with pytest.raises(InvalidStatus, match="403"):
        open_tab(tab.url, origin="http://elsewhere.example")
    for kind in ("track", "pick", "weights", "teach"):
        with pytest.raises(InputError, match="unknown detector"):
            tab.ask(kind, detector=str(result), frame=1, point=[1, 1], minutes=1)


def test_another_address_needs_a_token_and_a_token_is_required(serve, result, open_tab):
    with pytest.raises(InputError, match="AEROZOO_TOKEN"):
        serve(result, address=("0.0.0.0", 0))
    url, _ = serve(result, token=TOKEN)
    with pytest.raises(InvalidStatus, match="401"):
        open_tab(url)
    assert open_tab(url, f"token.{TOKEN}").ask("footage")["count"] == COUNT


def test_bad_requests_get_a_line_and_an_oversized_one_ends_its_connection(tab):
    for text in (
        "[",
        "[]",
        '{"id": 1, "type": "close"}',
        '{"id": 1, "type": "frame", "frame": 41}',
        "[" * 10**5,
    ):
        tab.socket.send(text)
        assert tab.receive(lambda message: message["type"] == "reply")["error"]
    with pytest.raises(InputError, match="unknown op"):  # only a model's job may write a model's rows
        tab.edit(op="follow", track=1, rows=[[1, "lost", 0]])
    with pytest.raises(ConnectionClosed):
        tab.ask("footage", padding="x" * MAX_REQUEST_BYTES)


def test_one_tab_edits_until_another_takes_over(tab, open_tab):
    second = open_tab(tab.url)
    tab.edit(op="rename", track=1, name="first")
    with pytest.raises(InputError, match="another tab is editing"):
        second.edit(op="rename", track=1, name="second")
    second.ask("take_over")
    tab.receive(lambda state: state.get("editor") == "other")
    second.edit(op="rename", track=1, name="second")
    second.socket.close()
    tab.receive(lambda state: state.get("editor") == "nobody")


def totals(tab):
    return {direction: count for _, _, direction, count in tab.ask("counts")["counts"]}


def test_counts_follow_a_merge_and_its_undo(tab):
    tab.edit(op="fixed_camera", fixed=True)
    tab.edit(op="regions", regions=[GATE])
    assert totals(tab) == {"left_to_right": 1, "right_to_left": 0}
    tab.edit(op="merge", track=1, other=3)
    assert totals(tab) == {"left_to_right": 1, "right_to_left": 1}
    tab.edit(op="undo")
    assert totals(tab)["right_to_left"] == 0


def test_names_stay_text_in_every_download_which_says_who_set_each_box(tab, tmp_path, aerozoo):
    tab.edit(op="fixed_camera", fixed=True)
    tab.edit(op="regions", regions=[GATE | {"name": NAME}])
    tab.edit(op="rename", track=2, name=NAME, label=NAME)
    tab.edit(op="move", track=2, frame=5, box=[1, 2, 30, 40])
    tab.edit(op="absent", track=2, first=6, last=7)
    tables = tab.download("tables")
    rows = [row for row in sheet(tables, "tracks.csv") if row["id"] == "2"]
    assert [(row["frame"], row["set_by"]) for row in rows[3:6]] == [
        ("4", "model"),
        ("5", "person"),
        ("8", "model"),
    ]
    cells = [rows[0]["name"], rows[0]["class"], sheet(tables, "summary.csv")[1]["name"]]
    cells += [
        sheet(tables, name)[0][key] for name in ("counts.csv", "crossings.csv") for key in ("name", "class")
    ]
    assert set(cells) == {f"'{NAME}"}
    tables.extractall(tmp_path / "corrected")
    assert aerozoo("convert", tmp_path / "corrected", "--to", "yolo", "--out", tmp_path / "set").status == 0

    yolo = tab.download("yolo", interval=1)
    assert NAME in yaml.safe_load(yolo.read("data.yaml"))["names"].values()
    assert sum(name.endswith(".jpg") for name in yolo.namelist()) == COUNT // 10
    coco = json.loads(tab.download("coco").read("annotations/instances_train.json"))
    assert NAME in [one["name"] for one in coco["categories"]]
    assert [1, 2, 30, 40] in [one["bbox"] for one in coco["annotations"]]
    cvat = ET.fromstring(tab.download("cvat", interval=1).read("annotations.xml"))
    assert NAME in [one.get("label") for one in cvat.iter("track")]
    assert f"--line={NAME}=160,0,160,240" in shlex.split(tab.ask("counts")["command"])


def test_the_video_shows_the_corrected_boxes(tab, tmp_path):
    tab.edit(op="move", track=2, frame=5, box=[200, 20, 60, 60])
    (tmp_path / "saved.mp4").write_bytes(tab.download("video"))
    frames = list(zoo.frames(tmp_path / "saved.mp4"))
    colourful = [np.ptp(frame.image[30:55, 256:264], axis=2).max() > 80 for frame in frames]
    assert len(frames) == COUNT and np.flatnonzero(colourful).tolist() == [4]


def test_the_shown_command_follows_as_the_page_does(tab, tmp_path, monkeypatch):
    track = tab.edit(op="add", frame=30, box=blue(30))["track"]
    command = tab.run("follow", track=track, frame=30, direction="forward")["command"]
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="0"):
        main(shlex.split(command)[1:])
    written = np.loadtxt("results/follow/boxes.txt", delimiter=",")[29:]
    assert tab.session.project.tracks()[track].rows.boxes == pytest.approx(written, abs=0.011, nan_ok=True)


def test_jobs_report_progress_and_end_on_cancel_on_failure_and_with_the_server(result, open_tab):
    def endless(job):
        while not job.cancel.wait(0.01):
            job.progress(1, 4)
        job.progress(2, 4)

    with reviewing(result, ["detector=none"]) as (url, session):
        tab = open_tab(url)
        first, second, third = (session.jobs.start("models", "test", "Working", endless) for _ in range(3))
        tab.receive(lambda state: [job["fraction"] for job in state["jobs"]] == [0.25, 0, 0])
        for job in (second, first):
            tab.ask("cancel", job=job.id)
            assert tab.ended(job.id)["status"] == "cancelled"
        assert (
            "need tracks, and the camera's poses"
            in tab.ended(tab.ask("download", kind="maps")["job"])["message"]
        )
        idle = socket.create_connection(("127.0.0.1", urlsplit(url).port))  # as a browser opens in advance
    idle.close()
    assert third.status == "cancelled" and not [one for one in threading.enumerate() if "review" in one.name]


def test_an_unavailable_detector_is_reported_and_a_click_still_finds_its_object(serve, result, open_tab):
    tab = open_tab(serve(result, [])[0])
    box = tab.ask("pick", frame=20, point=np.add(red(20)[:2], 6).tolist())["box"]
    assert iou(box, red(20)) > 0.4
    tab.receive(lambda state: "yolox_nano cannot be downloaded" in "".join(state.get("notices", ())))


def test_teaching_gets_what_a_person_said(tab):
    with pytest.raises(InputError, match="no track is checked"):
        tab.ask("teach", minutes=1)
    tab.edit(op="check", tracks=[2], checked=True)
    tab.edit(op="delete", tracks=[1])
    tab.edit(op="delete", tracks=[3], rejected=True)
    tab.edit(op="complete", frame=7, complete=True)
    said = annotations(tab.session.project)
    assert [set(rows.ids) for rows in (said.checked, said.unchecked, said.rejected)] == [{2}, {1}, {3}]
    assert (said.names, said.complete) == (("square",), [7])


@pytest.mark.slow
def test_positions_follow_an_edit_and_a_line_stays_on_the_ground(serve, flight, open_tab):
    flown, result = flight
    tab = open_tab(serve(result)[0])
    tab.receive(lambda state: state.get("has_poses"))
    true_box, truth = flown.box(flown.times[7]), flown.degrees(flown.car(flown.times[7]))

    def error():
        return metres_between(tab.ask("overlay", frame=8)["boxes"][0]["position"]["degrees"], truth)

    assert error() < 5
    tab.edit(op="move", track=1, frame=8, box=np.add(true_box, (150, 0, 0, 0)).tolist())
    assert error() > 10
    row = sheet(tab.download("tables"), "tracks.csv")[7]
    assert metres_between([float(row["latitude"]), float(row["longitude"])], truth) == pytest.approx(
        error(), abs=0.1
    )
    tab.edit(op="rename", track=1, label="</script><b>")
    maps = tab.download("maps")
    assert json.loads(maps.read("tracks.geojson"))["features"][0]["properties"]["class"] == "</script><b>"
    assert b"<b>" not in maps.read("map.html") + maps.read("tracks.kml")

    ground = [flown.car(flown.times[7])[:2] + offset for offset in (-5, 5)]
    pixels = [project(flown.homography(flown.times[frame - 1]), ground).tolist() for frame in (8, 1)]
    tab.edit(op="regions", regions=[{"kind": "line", "points": pixels[0], "frame": 8}])
    tab.receive(lambda state: state.get("camera_measured"))
    assert np.abs(np.subtract(*pixels)).max() > 15
    for frame, expected in zip((8, 1), pixels, strict=True):
        assert (
            np.abs(np.subtract(tab.ask("overlay", frame=frame)["regions"][0]["points"], expected)).max() < 4
        )


def test_the_command_refuses_bad_input(aerozoo, result, squares, tmp_path, serve):
    assert aerozoo("review", tmp_path / "nothing.mp4").refused("no such file")
    assert aerozoo("review", squares, "--source", squares).refused("--source has no effect")
    assert aerozoo("review", result, "--heading", 3).refused("--heading has no effect")
    assert aerozoo("review", result, "--port", 70000).refused("--port")
    taken = urlsplit(serve(result)[0]).port
    assert aerozoo("review", squares, "--out", tmp_path / "edits", "--port", taken).refused("cannot listen")
    record = Path(result, "run.json")
    record.write_text(record.read_text().replace("squares.mp4", "moved.mp4"))
    assert aerozoo("review", result).refused("moved.mp4 is gone", "--source")


@pytest.mark.slow
def test_the_command_ends_on_a_signal_and_leaves_only_its_journal(result, open_tab):
    process, url = start_review(result, "--port", 0)
    try:
        tab = open_tab(url)
        tab.edit(op="delete", tracks=[1])
        tab.download("tables")
        process.terminate()
        assert process.wait(120) == 143
    finally:
        process.kill()
    assert [path.name for path in (result / "review").iterdir()] == ["edits.jsonl"]
