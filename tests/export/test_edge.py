"""The small install of docs/export.md, in an environment of its own."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import zoo
from zoo.io.video_writer import VideoWriter
from zoo.live.client import Client
from zoo.scenes.walk import walk

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_follow_track_and_serve_run_exports_without_torch(wheel, aerozoo, tmp_path):
    uv = shutil.which("uv", path=ROOT / ".uv" / "bin") or pytest.skip("needs uv; run `make setup`")
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, "env"], cwd=tmp_path, check=True)
    for what in (["--group", f"{ROOT}/pyproject.toml:edge"], ["--no-deps", wheel]):
        subprocess.run([uv, "pip", "install", "-q", "--python", "env", *what], cwd=tmp_path, check=True)
    assert not list(tmp_path.glob("env/lib/*/site-packages/torch*"))
    for name in ("mamba_tracker", "drone", "embedder"):
        assert aerozoo("export", f"checkpoint={name}", f"out={tmp_path / f'{name}-onnx'}").status == 0
    images, boxes = zip(*walk(length=10), strict=True)
    with VideoWriter(tmp_path / "clip.mp4", 30) as writer:
        for number, image in enumerate(images):
            writer.write(image, number / 30)

    program, detector = tmp_path / "env/bin/aerozoo", "detector.weights=drone-onnx"
    models = ["tracker.weights=mamba_tracker-onnx", "embedder.weights=embedder-onnx", detector]
    for words in (["follow", "--box", ",".join(map(str, boxes[0])), *models], ["track", detector]):
        done = subprocess.run(
            [program, words[0], "clip.mp4", "--out", *words], cwd=tmp_path, capture_output=True
        )
        assert (done.returncode, done.stderr) == (0, b"")
        assert zoo.frames(tmp_path / words[0] / "video.mp4").count == 10
    command = [program, "serve", "--port", "0", "silence=60", *models]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            with Client(server.stdout.readline().split()[1].rstrip(";"), timeout=120) as client:
                client.send(images[0])
                client.start(boxes[0])
                stamp = client.send(images[1])
                state = client.wait(lambda state: state["time"] == stamp and state["box"])
        finally:
            server.terminate()
    assert state["box"] == pytest.approx(boxes[1], abs=10)
