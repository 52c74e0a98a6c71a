"""The page in headless Chromium, and the whole loop with real parts."""

import re
import signal
import subprocess
import sys

import numpy as np
import pytest

from zoo.live.client import Client
from zoo.structures.boxes import centres, iou

pytestmark = pytest.mark.slow


def state_is(page, state):
    page.wait_for_selector(f"#state[data-state='{state}']")


def on_screen(page, x, y, width):
    """Where a pixel of an image of this `width` is, once one is shown."""
    drawn = "canvas => canvas.getContext('2d').getImageData(9, 9, 1, 1).data[3]"
    while not page.locator("canvas").evaluate(drawn):
        page.wait_for_timeout(50)
    area = page.locator("canvas").bounding_box()
    return area["x"] + x * area["width"] / width, area["y"] + y * area["width"] / width


def drag(page, box, width):
    (x, y, w, h), mouse = box, page.mouse
    mouse.move(*on_screen(page, x + w, y + h, width))
    mouse.down()
    mouse.move(*on_screen(page, x, y, width))
    mouse.up()


def test_click_drag_and_stop_on_the_simulated_drone(serving, stub, page, until):
    token = "a-secret-of-16-or-more"
    live = serving(token=token)
    page.goto(live.url)
    page.fill("#token", token)
    state_is(page, "idle")
    assert page.inner_text("#source") == "simulated drone"
    page.mouse.click(*on_screen(page, *centres(stub.PERSON), 960))
    state_is(page, "tracking")
    assert stub.started[0][1] == list(stub.PERSON)
    drag(page, (700, 200, 50, 80), 960)
    until(lambda: len(stub.started) == 2)
    assert stub.started[1][1] == pytest.approx((700, 200, 50, 80), abs=1.5)
    until(lambda: re.match("[1-9]", page.inner_text("#turn")))
    until(lambda: page.inner_text("#confidence") == "0.90")
    assert "model" in page.inner_text("#latency")
    page.click("#stop")
    state_is(page, "idle")
    assert page.inner_text("#turn") == "0 °/s"
    assert all(url.startswith(live.url) for url in page.requested)
    live.__exit__()
    state_is(page, "disconnected")


def test_from_rtsp_through_the_page_to_mavlink(camera, clip, vehicle, page, until, tmp_path):
    command = [sys.executable, "-c", "from zoo.cli import main; main()", "serve", camera.url, "--port", "0"]
    arguments = ["--mavlink", vehicle.address, "detector=none", "embedder=colours", "stale=3", "silence=60"]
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

                page.goto(url)
                state_is(page, "idle")
                drag(page, np.median(clip[1], axis=0), 640)
                before = watcher.wait(on_subject)
                side = np.sign(centres(before["box"])[0] - 320)
                until(lambda: side * vehicle.turns() > 0)
                page.screenshot(path=tmp_path / "page.png")
                assert before["control"] == "taken" and camera.PASSWORD not in page.content()

                camera.kill()
                state_is(page, "stale")
                until(lambda: vehicle.latest() == (0, 0))
                camera.start()
                watcher.wait(on_subject)
                until(lambda: side * vehicle.turns() > 0)

                page.close()
                watcher.wait(lambda state: state["state"] == "idle")
                until(lambda: vehicle.latest() == (0, 0))
        finally:
            server.send_signal(signal.SIGINT)
        output = server.communicate()[0]
    assert server.returncode == 0 and "model" in output and camera.PASSWORD not in output
