"""The page under a pilot's fingers, in headless browsers. Screenshots go to each test's `tmp_path`."""

import re
import signal
import subprocess
import threading
import time
from contextlib import ExitStack, closing

import numpy as np
import pytest
from firefox import firefox
from live_page import HELD_IMAGES, IS_IN_VIEW, PATIENT, RED_BOX, UPRIGHT, WIDE, Link, Pilot, Video, red_box
from stand_in_vehicle import Px4
from time_limits import PATIENT_AEROZOO

from zoo.live.client import Client
from zoo.live.control import VelocityCommand
from zoo.live.mavlink.vehicle import SLOW_TIMEOUT
from zoo.structures.boxes import iou

pytestmark = pytest.mark.slow
TOKEN = "a-secret-of-16-or-more"
PHONE, TABLET = (375, 667), (820, 1180)
SCREENS = {
    "phone": PHONE,
    "phone on its side": PHONE[::-1],
    "tablet": TABLET,
    "tablet on its side": TABLET[::-1],
}


@pytest.fixture
def stack(serving):
    """What a test opens, which is closed before its servers."""
    with ExitStack() as opened:
        yield opened


@pytest.fixture
def visit(chromium, stack):
    """Opens a page on a touch screen. Its script must not fail, nor load anything from elsewhere."""
    faults = []

    def open_page(url, screen=PHONE, patient=True):
        viewport = dict(zip(("width", "height"), screen, strict=True))
        context = chromium.new_context(viewport=viewport, has_touch=True, is_mobile=True)
        page = stack.enter_context(closing(context)).new_page()
        page.set_default_timeout(60_000)
        if patient:
            page.add_init_script(PATIENT)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        page.goto(url)
        return Pilot(page)

    yield open_page
    assert not faults


@pytest.fixture
def filming(serving, stub, stack):
    """Starts a server with a video of a red subject, right of the middle, which the stub detects."""

    def start(*overrides, size=WIDE, box=None, **options):
        stub.PERSON = box or (round(0.65 * size[0]), round(0.4 * size[1]), size[0] // 30, size[0] // 12)
        live = serving(None, *overrides, **options)
        return live, stack.enter_context(closing(Video(live.url, size, stub.PERSON, options.get("token"))))

    return start


@pytest.fixture
def flying(stack):
    """Steps a stand-in vehicle in the background. Returns a list, whose one item is its latest setpoint."""

    def fly(vehicle):
        latest, landed = [None], threading.Event()

        def run():
            while not landed.wait(0.03):
                latest[0] = vehicle.latest()

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(landed.set)
        return latest

    return fly


def wait_for_frames(live, until, count=4):
    first = live.session.frames
    until(lambda: live.session.frames >= first + count)


@pytest.mark.parametrize("size", [WIDE, UPRIGHT], ids=["wide", "upright"])
@pytest.mark.parametrize("screen", SCREENS)
def test_a_whole_flight_by_touch_with_the_state_and_stop_always_in_view(
    filming, visit, stub, until, tmp_path, screen, size
):
    live, _ = filming("resume_within=0", size=size)
    pilot = visit(live.url, SCREENS[screen])
    page, area = pilot.page, pilot.page.locator("#image").bounding_box()

    def check(state, *buttons):
        pilot.sees(state)
        pilot.subject()
        page.screenshot(path=tmp_path / f"{state}.png")
        for selector in ("#image", "#status", "#readout", "#stop", *buttons):
            assert pilot.is_in_view(selector), (state, selector)
        assert page.locator("#image").bounding_box() == area
        assert all(
            min(page.locator(b).bounding_box()[side] for side in ("width", "height")) >= 44 for b in buttons
        )

    check("idle", "#zoom-in", "#show-details")
    assert area["width"] * area["height"] > 0.5 * np.prod(SCREENS[screen])
    corners = pilot.subject()
    pilot.swipe(corners[2:], corners[:2] - (10, 0))
    check("selected", "#follow", "#cancel")
    page.tap("#follow")
    check("tracking")
    assert iou(stub.started[0][1], stub.PERSON) > 0.3
    stub.state = "lost"
    check("lost")
    stub.state = "tracking"
    page.wait_for_selector("#confirm")
    check("candidate", "#confirm", "#reject", "#original-crop", "#candidate-crop")
    assert live.session.command() == VelocityCommand()
    page.tap("#confirm")
    until(lambda: live.session.command().yaw_rate > 0)
    page.tap("#stop")
    pilot.sees("idle")
    assert live.session.command() == VelocityCommand()


def test_a_slow_drag_around_a_moving_subject_applies_to_the_frame_at_the_press(
    filming, visit, stub, until, monkeypatch
):
    monkeypatch.setattr("zoo.live.history.MAX_RECENT_FRAMES", 2)
    live, video = filming()
    pilot = visit(live.url, TABLET[::-1])
    pilot.subject()
    video.step = 40  # so the outline of the stub's still detection never covers the subject
    pilot.press(pilot.middle("#image") - (0, 150))
    pilot.lift()
    pilot.sees("held")
    corners = pilot.subject()
    pilot.press(corners[:2])
    wait_for_frames(live, until, 10)
    pilot.move(corners[2:])
    assert pilot.subject() == pytest.approx(corners, abs=2)
    pilot.lift()
    pilot.page.tap("#follow")
    pilot.sees("tracking")
    ((picked_at, box, image),) = stub.started
    assert iou(box, red_box(image)) > 0.8 and live.session.view.incoming.time > picked_at + 1


def test_stop_acts_on_the_press_whatever_other_fingers_do(filming, visit, until):
    live, _ = filming()
    pilot = visit(live.url)
    for other_finger in (True, False):
        pilot.follow()
        if other_finger:
            pilot.press(pilot.middle("#image"), finger=1)
        pilot.press(stop := pilot.middle("#stop"))
        until(lambda: live.session.is_idle)
        pilot.move(*[stop - (0, 20)] * (1 + other_finger))
        pilot.lift()
    pilot.follow()
    pilot.page.keyboard.press("Escape")
    until(lambda: live.session.is_idle)


@pytest.mark.parametrize("next_frame", ["after the tap", "under the finger", "in the model", "being decoded"])
def test_a_tap_just_after_a_stop_selects(filming, visit, stub, until, stack, next_frame):
    """The detector rests during a flight, so the image that a stop leaves on the screen has no detections."""
    live, video = filming()
    pilot, entered, resumed = visit(live.url), threading.Event(), threading.Event()
    stack.callback(resumed.set)
    pilot.follow()
    subject = pilot.subject().reshape(2, 2).mean(axis=0)
    wait_for_frames(live, until)
    stub.before_update = lambda: entered.set() or resumed.wait()
    video.paused = until(entered.is_set)
    pilot.page.evaluate(f"() => {HELD_IMAGES}")
    if next_frame != "being decoded":
        pilot.page.evaluate("showImages()")
    pilot.page.tap("#stop")
    pilot.sees("idle")
    if next_frame != "in the model":
        resumed.set()
    video.paused = next_frame != "being decoded"
    pilot.press(subject)
    if next_frame == "under the finger":
        video.paused = False
        wait_for_frames(live, until)
    pilot.lift()
    pilot.page.evaluate("showImages()")
    resumed.set()
    video.paused = False
    pilot.sees("selected")
    pilot.page.tap("#follow")
    pilot.sees("tracking")
    assert [box for _, box, _ in stub.started] == [list(stub.PERSON)] * 2


def test_it_asks_for_a_pick_only_once_there_is_an_image(filming, visit):
    pilot = visit(filming()[0].url)
    pilot.page.add_init_script(HELD_IMAGES)
    pilot.page.reload()
    pilot.sees("no-video")
    pilot.page.tap("#image")
    pilot.reads("no image yet")
    pilot.page.evaluate("showImages()")
    pilot.follow()


def test_a_pause_in_the_link_loses_no_tap(filming, visit, stack):
    live, _ = filming()
    link = stack.enter_context(Link(live.url))
    pilot = visit(link.url, patient=False)
    pilot.subject()
    link.delaying = True
    pilot.sees("disconnected")
    pilot.tap_subject()
    link.delaying = False
    pilot.sees("selected")

    link.delaying = True
    pilot.page.tap("#stop")
    pilot.reads("Stop was not delivered")
    pilot.sees("disconnected")
    link.delaying = False
    pilot.sees("idle")
    pilot.tap_subject()
    pilot.sees("selected")


def test_a_touch_that_overtakes_the_stops_reply_is_answered(filming, visit, stack):
    link = stack.enter_context(Link(filming()[0].url))
    pilot = visit(link.url)
    pilot.follow()
    link.delaying = True
    pilot.page.tap("#stop")
    pilot.press(pilot.middle("#image"))
    link.delaying = False
    pilot.sees("idle")
    pilot.lift()
    pilot.reads("Pick again")


def test_only_a_deliberate_pick_starts_a_flight(filming, visit, stub, until):
    live, _ = filming(box=(600, 250, 6, 14))
    pilot = visit(live.url)
    before, middle = pilot.subject(), pilot.middle("#image")
    subject = before.reshape(2, 2).mean(axis=0)

    pilot.swipe(middle - (120, 40), middle + 60)
    pilot.sees("selected")
    pilot.swipe(middle - 100, middle - (93, 100))
    pilot.reads("Nothing is detected there")
    assert pilot.page.is_disabled("#follow")
    pilot.press(subject - (15, 0))
    pilot.press(subject - (-15, 0), finger=1)
    pilot.move(subject - (60, 0), subject - (-60, 0))
    pilot.lift()
    until(lambda: np.ptp(pilot.subject()[1::2]) > 3 * np.ptp(before[1::2]))
    pilot.sees("held")
    pilot.page.tap("#cancel")
    pilot.sees("idle")
    wait_for_frames(live, until)
    assert not stub.started and live.session.is_idle

    for _ in range(2):
        pilot.page.tap("#zoom-out")
    pilot.swipe(subject - (19, 8), subject - (12, 8))  # a tap beside a subject of 2×5 px, which slides
    pilot.page.tap("#follow")
    pilot.sees("tracking")
    pilot.swipe(middle - 50, middle + 50)
    pilot.reads("Press Stop before")
    assert [box for _, box, _ in stub.started] == [list(stub.PERSON)]


def test_a_start_that_is_too_near_says_why(filming, visit, stub):
    pilot = visit(filming(box=(400, 100, 120, 340))[0].url)
    pilot.tap_subject()
    pilot.page.tap("#follow")
    pilot.reads("Too near")
    assert not stub.started


def test_a_wrong_token_is_named_and_the_right_one_outlives_a_reload(filming, visit, tmp_path):
    pilot = visit(filming(token=TOKEN)[0].url, PHONE[::-1])
    pilot.sees("login")
    for token, state in (("wröng", "wrong-token"), (TOKEN.upper(), "wrong-token"), (TOKEN, "idle")):
        pilot.page.fill("#token", token)
        with pilot.page.expect_request("**/login"):  # a tap returns before its click is handled
            pilot.page.tap("#login button")
        pilot.sees(state)
        pilot.page.screenshot(path=tmp_path / f"{state}.png")
    pilot.page.reload()
    pilot.sees("idle")


def test_after_a_silent_drop_it_reconnects_and_says_that_stop_was_not_delivered(
    filming, visit, stack, tmp_path
):
    live, _ = filming()
    link = stack.enter_context(Link(live.url))
    pilot = visit(link.url, patient=False)
    pilot.page.clock.install()
    pilot.page.reload()
    pilot.follow()
    link.down = True
    pilot.sees("disconnected")
    pilot.page.tap("#stop")
    pilot.reads("Stop was not delivered")
    pilot.page.screenshot(path=tmp_path / "undelivered.png")
    assert pilot.page.inner_text("#stop") == "Stop (no link)" and not live.session.is_idle
    link.down = False
    pilot.page.clock.fast_forward(62_000)  # the server's `silence`
    pilot.reads("Stop has now been delivered")
    assert live.session.is_idle


def test_messages_about_other_devices_are_true_now(filming, visit, stub):
    live, _ = filming()
    pilot, watcher = visit(live.url), visit(live.url, TABLET)
    pilot.follow()
    watcher.reads("Another device has control", "#advice")
    watcher.page.tap("#stop")
    pilot.reads("Another client sent a stop", "#advice")
    watcher.tap_subject()
    watcher.reads("Another device has control")
    assert "sent a stop" not in watcher.page.inner_text("#advice")
    pilot.page.tap("#stop")
    watcher.reads("Tap the subject", "#advice")
    assert "Another device" not in watcher.page.inner_text("body")
    watcher.follow()
    watcher.page.close()
    pilot.reads("lost its connection", "#advice")


def test_the_panel_is_plain_legible_and_still(filming, visit, stub, until):
    live, _ = filming(box=(300, 200, 30, 80))
    pilot = visit(live.url)
    pilot.follow()
    page = pilot.page
    until(lambda: re.fullmatch(r"Left \d+°/s · 14\sm\saway", page.inner_text("#motion")))
    assert page.inner_text("#state") == "Following" and "Stop" in page.inner_text("#advice")
    page.evaluate("""() => {
      window.rewrites = 0;
      const options = { subtree: true, childList: true, characterData: true, attributes: true };
      new MutationObserver(() => window.rewrites++).observe(document.getElementById("status"), options);
    }""")
    wait_for_frames(live, until, 10)
    assert page.evaluate("rewrites") == 0
    page.tap("#show-details")
    pilot.reads("model", "#latency")
    assert "0.90" in page.inner_text("#facts") and pilot.is_in_view("#stop")
    sizes = "[...document.querySelectorAll('body *')].map(e => parseFloat(getComputedStyle(e).fontSize))"
    assert min(page.evaluate(sizes)) >= 16
    page.tap("#stop")
    until(lambda: page.inner_text("#motion") == "Hovering")


def test_the_simulated_scene_can_be_reset(serving, visit, until):
    live = serving()
    pilot, drone = visit(live.url), live._server.simulation
    pilot.reads("Simulated drone", "#vehicle")
    park = drone.park
    pilot.page.tap("#reset")
    until(lambda: drone.park is not park)
    pilot.sees("idle")
    live.__exit__()
    pilot.sees("disconnected")


def test_the_autopilots_mode_link_and_problems_show(
    vehicle, filming, visit, flying, stack, until, tmp_path, monkeypatch
):
    flying(vehicle)
    live, _ = filming(mavlink=vehicle.address)
    pilot = visit(live.url, PHONE[::-1])
    pilot.follow()
    until(lambda: re.fullmatch(r"Guided · link \d\.\d s", pilot.page.inner_text("#vehicle")))
    vehicle.muted = {"HEARTBEAT"}
    with monkeypatch.context() as patch:
        patch.setattr("zoo.live.mavlink.vehicle.SLOW_TIMEOUT", SLOW_TIMEOUT)
        patch.setattr("zoo.live.session.SLOW_TIMEOUT", SLOW_TIMEOUT)
        pilot.reads("heartbeat", "#advice")
        until(lambda: live.session.is_idle)

    unsafe = Px4()
    stack.callback(unsafe.port.close)
    flying(unsafe)
    pilot = visit(filming(mavlink=unsafe.address)[0].url, PHONE[::-1])
    # Until the vehicle has answered, the first problem is that it has reported no position.
    until(lambda: pilot.page.inner_text("#advice").startswith("COM_RC_OVERRIDE is"))
    pilot.tap_subject()
    pilot.reads("COM_RC_OVERRIDE")
    pilot.page.screenshot(path=tmp_path / "unsafe.png")
    assert pilot.page.is_hidden("#follow") and pilot.is_in_view("#stop")


def test_the_main_path_in_firefox(program, filming, stub, stack, until, tmp_path):
    def state_is(state):
        until(lambda: tab.evaluate("e => e.dataset.state", "#state") == state)

    def tap(selector):
        until(lambda: tab.evaluate("e => e.checkVisibility() && !e.disabled", selector))
        area = tab.evaluate("e => e.getBoundingClientRect()", selector)
        tab.touch((area["x"] + area["width"] / 2, area["y"] + area["height"] / 2))

    tab = stack.enter_context(firefox(program("firefox-esr"), tmp_path))
    live, _ = filming("resume_within=0", token=TOKEN)
    tab.add_init_script(PATIENT)
    tab.open(live.url, *PHONE[::-1])
    state_is("login")
    tab.evaluate(f"e => e.value = {TOKEN!r}", "#token")
    tap("#login button")
    corners = until(lambda: tab.evaluate(RED_BOX, "#image"))
    tab.touch(corners[2:], corners[:2])
    tap("#follow")
    state_is("tracking")
    assert iou(stub.started[0][1], stub.PERSON) > 0.7
    stub.state = "lost"
    state_is("lost")
    stub.state = "tracking"
    until(lambda: tab.evaluate("e => !e.hidden", "#confirm"))
    tab.screenshot(tmp_path / "firefox.png")
    assert all(tab.evaluate(IS_IN_VIEW, selector) for selector in ("#image", "#status", "#stop"))
    tap("#confirm")
    until(lambda: live.session.command().yaw_rate > 0)
    tap("#stop")
    state_is("idle")


def test_from_rtsp_through_the_page_to_mavlink(camera, clip, vehicle, flying, visit, until, tmp_path):
    command = [*PATIENT_AEROZOO, "serve", camera.url, "--port", "0"]
    arguments = ["--mavlink", vehicle.address, "detector=none", "embedder=colours", "stale=3", "silence=60"]
    arguments += ["resume_within=0.5", "controller.min_distance=0"]
    setpoint = flying(vehicle)
    with subprocess.Popen(
        [*command, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            url = next(found[0] for line in server.stdout if (found := re.search(r"http://[\d.:]+", line)))
            with Client(url, timeout=60) as watcher:

                def on_subject(state):
                    return (
                        state["state"] == "tracking"
                        and not state["stale"]
                        and iou(clip[1], state["box"]).max() > 0.6
                    )

                def follows():
                    """On a slow machine the track can break at any time, and the pilot then confirms."""
                    if page.is_visible("#confirm"):
                        page.dispatch_event("#confirm", "click")
                    return on_subject(watcher.state) and setpoint[0] and setpoint[0][1] > 0

                pilot = visit(url, (1280, 720))
                page, (x, y, w, h) = pilot.page, np.median(clip[1], axis=0)
                pilot.sees("idle")
                scale = page.locator("#image").bounding_box()["width"] / 640
                corners = (np.array([[x, y], [x + w, y + h]]) - (320, 180)) * scale + pilot.middle("#image")
                page.mouse.move(*corners[1])
                page.mouse.down()
                page.mouse.move(*corners[0])
                page.mouse.up()
                page.click("#follow")
                until(follows)
                page.screenshot(path=tmp_path / "page.png")
                assert watcher.state["control"] == "taken" and camera.PASSWORD not in page.content()

                camera.kill()
                time.sleep(4)  # over `stale` + `resume_within`, so that it must ask for a confirmation
                pilot.sees("stale")
                until(lambda: setpoint[0] == (0, 0))
                camera.start()
                page.wait_for_selector("#confirm")
                until(follows)

                page.close()
                watcher.wait(lambda state: state["state"] == "idle")
                until(lambda: setpoint[0] == (0, 0))
        finally:
            server.send_signal(signal.SIGINT)
        output = server.communicate()[0]
    assert server.returncode == 0 and "model" in output and camera.PASSWORD not in output
