"""The page in a headless browser. Screenshots go to each test's `tmp_path`."""

import itertools
import signal
import zipfile
from contextlib import closing
from fractions import Fraction
from urllib.parse import urlsplit

import av
import numpy as np
import pytest
from live_page import RED_BOX, Pilot
from review_clips import COUNT, QUICK, blue, write_result
from review_page import Analyst, start_review

import zoo
from zoo.datasets.mot.motchallenge import read_tracks
from zoo.review.models import Models
from zoo.review.project import Project
from zoo.review.taught import TaughtModels
from zoo.structures.boxes import centres, iou
from zoo.video.encoding import VideoWriter

pytestmark = pytest.mark.slow
LAPTOP, TABLET = (1366, 768), (820, 1180)
FRAMES, WALKER = 20, 15
"""Of PETS, and the label of a man who walks to the right across x = 330 in them."""
GREEN_BOX = RED_BOX.replace(
    "data[i] < 160 || data[i + 1] > 80", "data[i] > 150 || data[i + 1] < 220 || data[i + 2] > 60"
)


@pytest.fixture(scope="module")
def pets(data, tmp_path_factory):
    """The start of PETS as a video, and each person's labelled boxes by frame."""
    folder, path = data / "mot/pets/val/PETS09-S2L1", tmp_path_factory.mktemp("pets") / "pets.mp4"
    with VideoWriter(path, 7) as writer:
        for frame in itertools.islice(zoo.frames(folder), FRAMES):
            writer.write(frame.image, frame.index / 7)
    rows, people = read_tracks(folder / "gt/gt.txt"), {}
    for frame, one, box in zip(rows.frames.tolist(), rows.ids.tolist(), rows.boxes, strict=True):
        if frame <= FRAMES:
            people.setdefault(one, {})[frame] = box
    return path, people


@pytest.fixture
def pets_result(pets, tmp_path):
    """The labels as tracks. The walker is hidden while he crosses, and comes back with the ID 20."""
    video, people = pets
    parts = {
        one: {frame: people[WALKER][frame] for frame in frames}
        for one, frames in ((WALKER, range(1, 6)), (20, range(17, FRAMES + 1)))
    }
    return write_result(tmp_path / "result", video, people | parts, np.arange(FRAMES) / 7, ("person",))


@pytest.fixture
def visit(chromium, stack):
    """Opens a page. Its script must not fail, nor load anything from elsewhere."""
    faults = []

    def open_page(url, screen=LAPTOP, touch=False, settles=True):
        viewport = dict(zip(("width", "height"), screen, strict=True))
        context = chromium.new_context(viewport=viewport, has_touch=touch, is_mobile=touch)
        page = stack.enter_context(closing(context)).new_page()
        page.set_default_timeout(600_000)  # the first tracking job compiles its association
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        page.goto(url)
        analyst = Analyst(page)
        if settles:
            analyst.settles()
        return analyst

    yield open_page
    assert not faults


def test_a_subject_is_picked_followed_and_corrected(serve, visit, pets, tmp_path, until):
    video, people = pets
    url, session = serve(video, ["embedder=colours", "detector=none"], out=tmp_path / "edits")
    analyst, truth = visit(url), np.array([people[WALKER][frame] for frame in range(1, FRAMES + 1)])
    analyst.go_to(8)
    analyst.click(centres(truth[7]))
    analyst.page.fill("#new-label", "person")
    analyst.page.keyboard.press("Enter")
    analyst.reads(".job[data-status=done]", "Followed track 1 through 19 frames")
    analyst.reads(".job code", "aerozoo follow", shown=False)
    analyst.settles(8, selected=1)
    track = session.project.tracks()[1]
    assert track.info.label == "person" and np.median(iou(track.rows.boxes, truth)) > 0.35

    # The box is moved onto someone else, and drawn anew, so that only the correction explains what follows.
    other = np.array([people[19][frame] for frame in range(1, FRAMES + 1)])
    start = track.rows.boxes[7]
    analyst.drag(centres(start), np.add(centres(start), (0, 120)))
    analyst.reads("#track-facts", "Set by a person")
    analyst.settles()
    assert session.project.tracks()[1].rows.boxes[7] == pytest.approx(np.add(start, (0, 120, 0, 0)), abs=2)
    analyst.drag(other[7, :2], other[7, :2] + other[7, 2:])
    analyst.page.dblclick("[data-action=continueTrack]")  # its second click lands on Delete
    analyst.reads(".job[data-status=done]", "through 12 frames")
    rows = session.project.tracks()[1].rows
    assert rows.frames[rows.by_person].tolist() == [8] and np.array_equal(
        rows.boxes[:7], track.rows.boxes[:7]
    )
    assert iou(rows.boxes[7:13], other[7:13]).mean() > 0.4
    analyst.page.screenshot(path=tmp_path / "laptop.png")

    for _ in range(2):
        analyst.page.keyboard.press("Control+z")
    until(lambda: session.project.tracks()[1].rows is track.rows)


def test_two_ids_are_merged_and_a_count_changes(serve, visit, pets_result, tmp_path):
    url, session = serve(pets_result)
    analyst, count = visit(url), "#regions[aria-busy=false] td:last-child"
    analyst.act("nextDoubt")
    analyst.settles(5, selected=WALKER)
    analyst.page.keyboard.press("l")
    analyst.drag((330, 150), (330, 400))
    analyst.reads("#count-note", "stay on the ground")
    analyst.settles()
    analyst.reads(count, "0")
    analyst.page.keyboard.press("m")
    analyst.go_to(18)
    analyst.click(centres(session.project.tracks()[20].rows.boxes[1]))
    analyst.reads(count, "1")
    assert 20 not in session.project.tracks()
    analyst.page.screenshot(path=tmp_path / "counted.png")

    analyst.open_tab("download")
    with analyst.page.expect_download() as download:
        analyst.page.click("[data-download=tables]")
    with zipfile.ZipFile(download.value.path()) as tables:
        assert "line1,person,right_to_left,1" in tables.read("counts.csv").decode()
    assert download.value.suggested_filename == "pets_tables.zip"
    analyst.open_tab("count")
    analyst.act("undo")
    analyst.reads(count, "0")


def test_nothing_is_lost_if_the_server_is_killed_in_mid_edit(visit, pets_result, pets, stack):
    original = (pets_result / "tracks.csv").read_bytes()

    def start(port):
        process, url = start_review(pets_result, *QUICK, "--port", port)
        stack.callback(process.wait)
        stack.callback(process.kill)
        return process, url

    process, url = start(0)
    analyst, box = visit(url), pets[1][9][1]
    analyst.select(9)
    analyst.page.keyboard.press("c")
    analyst.reads("[data-action=check]", "✓")
    analyst.settles()
    process.send_signal(signal.SIGSTOP)
    analyst.page.fill("#track-name", "sent, and never answered")
    analyst.page.keyboard.press("Enter")
    analyst.drag(centres(box), np.add(centres(box), (40, 0)), release=False)
    process.kill()
    process.wait()
    analyst.reads("#link", "does not answer")
    analyst.page.mouse.up()
    analyst.reads("#saved", "Not saved yet")

    process, _ = start(urlsplit(url).port)
    analyst.reads("#saved", "All edits saved")
    process.kill()
    process.wait()
    with Project.open(pets_result) as project:
        track = project.tracks()[9]
    assert (track.info.checked, track.info.name, project.revision) == (True, "sent, and never answered", 3)
    assert track.rows.boxes[0] == pytest.approx(np.add(box, (40, 0, 0, 0)), abs=2)
    assert (pets_result / "tracks.csv").read_bytes() == original


def test_a_second_tab_must_take_over_and_names_stay_text(serve, visit, pets_result, until):
    url, session = serve(pets_result)
    first, second, name = visit(url), visit(url), "<img src=x onerror=alert(1)>"
    first.select(9)
    first.page.fill("#track-name", name)
    first.page.keyboard.press("Enter")
    second.reads(".track[data-id='9']", name)
    second.reads("#watching", "Another tab is editing")
    second.select(9)
    assert second.page.is_disabled("[data-action=remove]")
    second.page.fill("#track-name", "mine")
    second.page.keyboard.press("Enter")
    second.reads("#notice", "Another tab is editing")
    assert session.project.tracks()[9].info.name == name and not first.page.query_selector("img")

    second.act("takeOver")
    first.reads("#watching", "Another tab is editing")
    second.act("remove")
    until(lambda: 9 not in session.project.tracks())
    first.page.wait_for_selector(".track[data-id='9']", state="detached")


@pytest.mark.parametrize(
    ("size", "rotation", "ticks"),
    [
        ((320, 240), 0, [0, 1, 2, 9, 10, 30, 31, 32]),
        ((320, 240), 90, range(8)),
        ((3840, 2160), 0, range(0, 16, 2)),
    ],
    ids=["variable rate", "rotated", "4K"],
)
def test_boxes_sit_on_their_frame(serve, visit, tmp_path, size, rotation, ticks):
    """A red square jumps by its own width in each frame, so a box of another frame would miss it."""
    upright, options = size[:: -1 if rotation else 1], {"preset": "ultrafast", "g": "5", "bf": "2"}
    side = upright[0] // 10
    boxes = {frame: [side * frame, upright[1] // 3, side, side] for frame in range(1, 9)}
    with av.open(tmp_path / "clip.mp4", "w") as container:
        stream = container.add_stream("libx264", 30, options, width=size[0], height=size[1])
        stream.set_display_rotation(rotation)
        for tick, (x, y, w, h) in zip(ticks, boxes.values(), strict=True):
            image = np.full((*upright[::-1], 3), 90, np.uint8)
            image[y : y + h, x : x + w] = (230, 20, 20)
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(np.rot90(image, -rotation // 90)))
            frame.pts, frame.time_base = tick, Fraction(1, 30)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    result = write_result(tmp_path / "result", tmp_path / "clip.mp4", {4: boxes}, np.divide(ticks, 30))
    analyst = visit(serve(result)[0])

    def check(frame):
        analyst.settles(frame)
        square, drawn = (
            np.array(analyst.page.locator("#image").evaluate(one)) for one in (RED_BOX, GREEN_BOX)
        )
        assert np.abs(square - drawn)[[0, 2, 3]].max() < 5  # the box's tag is above it
        analyst.reads("#position", f"0:{ticks[frame - 1] / 30:05.2f}")

    analyst.go_to(7)
    for key, frame in (("ArrowLeft", 6), ("ArrowLeft", 5), ("Home", 1), ("ArrowRight", 2), ("Space", 8)):
        analyst.page.keyboard.press(key)
        check(frame)
    assert not (result / "review/.seekable.mp4").exists()


def test_fingers_zoom_scrub_resize_and_split_on_a_tablet(serve, visit, result, tmp_path, until):
    url, session = serve(result)
    analyst = visit(url, TABLET, touch=True)
    page, fingers, project = analyst.page, Pilot(analyst.page), session.project
    ruler = page.locator("#ruler").bounding_box()
    page.touchscreen.tap(116 + (ruler["width"] - 128) * 9.5 / COUNT, ruler["y"] + 10)
    analyst.settles(10)
    page.touchscreen.tap(*analyst.on_screen(centres(blue(10))))
    analyst.settles(10, selected=2)

    def width():
        return (analyst.on_screen((30, 0)) - analyst.on_screen((0, 0)))[0]

    before, middle = width(), analyst.on_screen(centres(blue(10)))
    fingers.press(middle - (60, 0))
    fingers.press(np.add(middle, (60, 0)), finger=1)
    fingers.move(middle - (90, 0), np.add(middle, (90, 0)))
    fingers.lift()
    until(lambda: abs(width() / before - 1.5) < 0.05)
    corner = np.array(blue(10)[:2])
    fingers.swipe(analyst.on_screen(corner), analyst.on_screen(corner - 10))
    analyst.reads("#track-facts", "Set by a person")
    assert project.revision == 1 and project.tracks()[2].rows.boxes[9] == pytest.approx(
        [*corner - 10, 40, 40], abs=1
    )
    page.tap("[data-action=split]")
    analyst.settles(selected=4)
    assert (project.tracks()[2].rows.span, project.tracks()[4].rows.span) == ((1, 9), (10, COUNT))

    for screen in (TABLET, (1024, 768)):
        page.set_viewport_size({"width": screen[0], "height": screen[1]})
        for action in ("play", "nextDoubt", "followBackward", "reject", "undo", "check"):
            until(lambda action=action: fingers.is_in_view(f"[data-action={action}]"))
        page.screenshot(path=tmp_path / f"tablet_{screen[0]}.png")


def test_keys_mark_an_absence_draw_a_zone_and_delete(serve, visit, result, until):
    url, session = serve(result)
    analyst, project = visit(url), session.project
    keys = analyst.page.keyboard
    keys.press("ArrowDown")
    keys.press("ArrowRight")
    analyst.settles(2, selected=1)
    for key in ("a", "Shift+ArrowRight", "a"):
        keys.press(key)
    analyst.reads("#track-facts", "absent")
    assert project.tracks()[1].rows.has_box.tolist() == [True, *[False] * 11, True, True]
    analyst.settles()
    keys.press("z")
    for point in ((100, 140), (200, 140), (200, 220), (100, 220), (100, 140)):
        analyst.click(point)
    analyst.reads("#regions[aria-busy=false] tr:last-child", "square11")
    keys.press("Shift+Delete")
    until(lambda: list(project.contents.rejected) == [1])
    analyst.page.wait_for_selector("#lanes[data-lanes='2']")
    lanes = analyst.page.locator("#lanes").bounding_box()
    analyst.page.mouse.click(lanes["x"] + 40, lanes["y"] + 33)
    analyst.settles(28, selected=3)
    analyst.open_tab("tracks")
    analyst.page.wait_for_selector(".track[data-id='3'][aria-current=true][data-crop]")
    assert analyst.page.locator(".track[data-id='3'] canvas").evaluate(RED_BOX)


def test_the_map_selects_a_track_behind_a_token(serve, visit, flight, tmp_path):
    token = "a-secret-of-16-or-more"
    analyst = visit(serve(flight[1], token=token)[0], settles=False)
    analyst.page.fill("#token", token)
    analyst.page.keyboard.press("Enter")
    analyst.open_tab("map")
    analyst.page.wait_for_selector("#map-canvas[data-paths='1']")
    analyst.settles()
    left, top, right, bottom = analyst.page.locator("#map-canvas").evaluate(RED_BOX)
    analyst.page.mouse.click((left + right) / 2, (top + bottom) / 2)
    analyst.settles(selected=1)
    analyst.reads("#map-note", "-43.")
    analyst.page.screenshot(path=tmp_path / "map.png")


def test_a_model_is_taught_run_and_downloaded(serve, visit, result, tmp_path):
    url, session = serve(result)
    analyst = visit(url)
    analyst.select(2)
    analyst.act("check")
    analyst.open_tab("teach")
    analyst.page.check("#complete")
    analyst.reads("#teach-set", "1 checked track (square), and 1 complete frame")
    analyst.page.select_option("#teach-start", "drone")
    analyst.page.fill("#minutes", "0.01")
    analyst.act("teach")
    analyst.page.wait_for_selector(
        ".job[data-kind=teach]:is([data-status=done], [data-status=failed])", timeout=0
    )
    assert analyst.page.inner_text(".job[data-kind=teach] p") == 'The model "taught 1" is ready.'
    analyst.reads("#taught code", "aerozoo export checkpoint=", shown=False)
    analyst.page.screenshot(path=tmp_path / "taught.png")
    with analyst.page.expect_download() as download:
        analyst.page.click("text=Download model")
    download.value.save_as(tmp_path / download.value.suggested_filename)
    assert list(zoo.detector(tmp_path / "taught_1.safetensors").names) == ["square"]
    analyst.page.click("text=Track with this model")
    analyst.reads(".job[data-kind=track][data-status=done]", "New tracks")
    assert session.project.tracks().keys() & {1, 2, 3} == {2}
    assert list(TaughtModels(session.project, Models()).reports) == ["taught 1"]
