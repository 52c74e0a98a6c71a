"""`review` on an hour of video with 100,000 boxes: a seek against FFmpeg's own, and the server's memory."""

import itertools
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import psutil
from _shared import AEROZOO, DATA, header, one_core, row
from playwright.sync_api import Browser, sync_playwright

import zoo
from zoo.io.track_sheets import TRACKS, write_track_table
from zoo.structures.rows import Rows
from zoo.structures.track_table import TrackTable

RATE, TRACK_COUNT, TRACK_LENGTH, SEEKS = 30, 200, 500, 40
VIDEOS = (((1920, 1080), 30), ((640, 512), 240))
"""The size, and the frames from one key frame to the next."""
_SEEK = """async frame => {
  const { seek } = await import("./player.js"), began = performance.now();
  await seek(frame);
  await new Promise(requestAnimationFrame);
  if (document.body.dataset.frame !== `${frame}`) throw new Error("another frame is shown");
  return (performance.now() - began) / 1000;
}"""


def write_video(path: Path, size: tuple[int, int], interval: int, minutes: int) -> int:
    """Real footage, encoded up to its second key frame and repeated. Returns the number of frames."""
    part = path.with_name(f"{size[0]}.mp4")
    if not part.exists():
        with av.open(part, "w") as container:
            options = {"preset": "veryfast", "crf": "30", "g": str(interval), "sc_threshold": "0"}
            encoder = container.add_stream("libx264", RATE, options, width=size[0], height=size[1])
            for frame in itertools.islice(zoo.frames(DATA / "halmstad/test/V_DRONE_106.mp4"), interval):
                container.mux(encoder.encode(av.VideoFrame.from_ndarray(cv2.resize(frame.image, size))))  # type: ignore[arg-type]
            container.mux(encoder.encode())
    repeats = minutes * 60 * RATE // interval
    with av.open(part) as source, av.open(path, "w") as container:
        stream = source.streams.video[0]
        copy, tick = container.add_stream_from_template(stream), stream.time_base or Fraction(1)
        packets = [(bytes(p), p.pts or 0, p.dts or 0, p.is_keyframe) for p in source.demux(stream) if p.size]
        for repeat, (data, pts, dts, is_key) in itertools.product(range(repeats), packets):
            packet, shift = av.Packet(data), int(repeat * interval / (RATE * tick))
            packet.stream, packet.time_base, packet.is_keyframe = copy, tick, is_key
            packet.pts, packet.dts = pts + shift, dts + shift
            container.mux(packet)
    return repeats * interval


def write_tracks(folder: Path, count: int) -> None:
    """Simulated tracks, spread evenly over `count` frames."""
    starts, steps = np.linspace(1, count - TRACK_LENGTH, TRACK_COUNT).astype(int), np.arange(TRACK_LENGTH)
    frames, ids = (starts[:, None] + steps).ravel(), np.repeat(np.arange(1, TRACK_COUNT + 1), TRACK_LENGTH)
    boxes = np.column_stack([np.tile(steps, TRACK_COUNT), 2 * ids, 0 * ids + 30, 0 * ids + 20]).astype(float)
    rows = Rows(frames, ids, boxes, np.full(len(ids), 0.9), 0 * ids)[np.argsort(frames, kind="stable")]
    folder.mkdir()
    write_track_table(folder / TRACKS, TrackTable(rows, (rows.frames - 1) / RATE, ("drone",)))


def ffmpeg_seek(container: av.container.InputContainer, number: int) -> float:
    """The seconds that FFmpeg's libraries take to seek in an open file, and decode up to a frame as RGB."""
    stream, began = container.streams.video[0], time.perf_counter()
    wanted = (stream.start_time or 0) + int((number - 1) / (RATE * (stream.time_base or 1)))
    container.seek(wanted, stream=stream)
    next(frame for frame in container.decode(stream) if (frame.pts or 0) >= wanted).to_ndarray(format="rgb24")
    return time.perf_counter() - began


def children_cpu() -> float:
    """The CPU seconds of the server, the browser and its driver. Other load does not add to them."""
    total = 0.0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(child.cpu_times()[:4])  # with those of its children that have ended
    return total


def measure(browser: Browser, video: Path, results: Path, count: int) -> list[str]:
    """From the start of the command. A seek lasts until the page has drawn the frame with its boxes."""
    command, began = [*AEROZOO, "review", results, "--source", video, "--port", "0"], time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            page.goto(re.findall(r"http://[\d.:]+/", server.stdout.readline())[0])
            page.wait_for_selector("body[aria-busy=false]", timeout=0)
            opened = time.perf_counter() - began
            page.wait_for_selector(".track:last-child[data-crop]", timeout=0)
            numbers, used = np.random.default_rng(0).integers(1, count + 1, SEEKS).tolist(), children_cpu()
            ours = [page.evaluate(_SEEK, number) for number in numbers]
            our_cpu, memory = children_cpu() - used, psutil.Process(server.pid).memory_info().rss / 1e6
            page.close()
        finally:
            server.terminate()
    with av.open(video) as container:  # once the browser no longer competes for the core
        container.streams.video[0].thread_type, used = "AUTO", time.process_time()
        theirs = [ffmpeg_seek(container, number) for number in numbers]
        their_cpu = time.process_time() - used
    times = (f"{1000 * np.mean(one):.0f}" for one in (ours, theirs, our_cpu / SEEKS, their_cpu / SEEKS))
    return [f"{opened:.1f}", *times, f"{memory:.0f}"]


def main() -> None:
    one_core()
    chromium = shutil.which("chromium")
    seeks = "Seek, ms", "FFmpeg, ms", "Seek, CPU ms", "FFmpeg, CPU ms"
    header("Video", "Minutes", "Opens in, s", *seeks, "Server, MB")
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        for (size, interval), minutes in itertools.product(VIDEOS, (2, 60)):
            video, results = Path(scratch, "video.mp4"), Path(scratch, f"{size[0]}_{minutes}")
            count = write_video(video, size, interval, minutes)
            write_tracks(results, count)
            row(
                f"{size[0]}×{size[1]}, a key frame in {interval}",
                minutes,
                *measure(browser, video, results, count),
            )
        browser.close()


if __name__ == "__main__":
    main()
