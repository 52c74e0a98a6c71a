"""HDR, colour tags, pixel shapes and rotation, in files and in live streams."""

import contextlib
import itertools
import socket
import threading
from fractions import Fraction

import av
import numpy as np
import pytest
from av.bitstream import BitStreamFilterContext

import zoo

BT709, BT601, BT2020, PQ, HLG = 1, 6, 9, 16, 18
LUMA = {BT709: (0.2126, 0.0722), BT601: (0.299, 0.114), BT2020: (0.2627, 0.0593)}
TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
"""ITU-R BT.2087."""
COLOURS = np.array([(20, 20, 20), (90, 90, 90), (185, 185, 185), (180, 60, 50), (70, 150, 60), (60, 90, 180)])


def write_patches(path, signal, matrix, full=False, transfer=BT709, primaries=BT709, pixels="yuv420p10le"):
    """Columns of 16 pixels with the R'G'B' values `signal`, from 0 to 1, in a lossless file."""
    red, blue = LUMA[matrix]
    luma = signal @ (red, 1 - red - blue, blue)
    chroma = (signal[:, [2, 0]] - luma[:, None]) / (2 - 2 * blue, 2 - 2 * red)
    scale, kind = (4, np.uint16) if "10" in pixels else (1, np.uint8)
    planes = [luma * 255 if full else 16 + luma * 219, *(128 + chroma.T * (255 if full else 224))]
    frame = av.VideoFrame(16 * len(signal), 16, pixels)
    for plane, values in zip(frame.planes, planes, strict=True):
        rows = np.zeros((plane.height, plane.line_size // kind().itemsize), kind)
        rows[:, : plane.width] = np.rint(scale * values).repeat(plane.width // len(signal))
        plane.update(rows)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            "libx264", 30, {"qp": "0"}, width=frame.width, height=16, pix_fmt=pixels
        )
        for tagged in (frame, stream.codec_context):
            tagged.colorspace, tagged.color_range = matrix, 2 if full else 1
            tagged.color_trc, tagged.color_primaries = transfer, primaries
        for frame.pts in range(3):
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def read_patches(path):
    return np.array([frame.image[8, 8::16] for frame in zoo.frames(path)], int)


def hdr_signal(nits, transfer):
    """BT.2100's forward equations; the reader has only their inverses."""
    if transfer == PQ:
        power = (nits / 10_000) ** 0.1593017578125
        return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    scene = nits / 1000 * (nits @ (0.2627, 0.678, 0.0593) / 1000)[:, None] ** (-0.2 / 1.2)
    upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv420p10le"])
@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("matrix", LUMA)
def test_range_and_matrix_tags_are_honoured(tmp_path, matrix, full, pixels):
    path = write_patches(tmp_path / "a.mp4", COLOURS / 255, matrix, full, pixels=pixels)
    np.testing.assert_allclose(read_patches(path), [COLOURS] * 3, atol=3)


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("primaries", [BT2020, BT709])
@pytest.mark.parametrize("transfer", [PQ, HLG])
def test_hdr_gives_back_the_colours_that_it_was_made_from(tmp_path, transfer, primaries, full):
    nits = 203 * (COLOURS / 255) ** 2.4 @ (TO_BT2020.T if primaries == BT2020 else np.eye(3))
    path = write_patches(tmp_path / "a.mov", hdr_signal(nits, transfer), BT2020, full, transfer, primaries)
    np.testing.assert_allclose(read_patches(path), [COLOURS] * 3, atol=4)


@pytest.mark.parametrize("transfer", [PQ, HLG])
def test_hdr_highlights_stay_distinct(tmp_path, transfer):
    nits = np.outer([100, 203, 400, 1000], np.ones(3))
    path = write_patches(tmp_path / "a.mkv", hdr_signal(nits, transfer), BT2020, False, transfer, BT2020)
    levels = read_patches(path)[0, :, 1]
    assert np.diff(levels).min() > 5 and levels[1] > 215


def write_marked(path, aspect=1, rotation=0, message=None, count=12):
    """A white corner at the top left. `message` is for FFmpeg's `h264_metadata` filter."""
    image = np.full((48, 64, 3), 60, np.uint8)
    image[:16, :16] = 255
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, {"g": "5"}, width=64, height=48, pix_fmt="yuv420p")
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        if rotation:
            stream.set_display_rotation(rotation)
        container.start_encoding()
        tag = (
            BitStreamFilterContext(f"h264_metadata=display_orientation=insert:{message}", stream)
            if message
            else None
        )
        for frame in [*(av.VideoFrame.from_ndarray(image, "rgb24") for _ in range(count)), None]:
            for packet in stream.encode(frame):
                for one in tag.filter(packet) if tag else [packet]:
                    one.stream = stream
                    container.mux(one)
    return path


def corner(image):
    (found,) = [(y, x) for y in (4, -4) for x in (4, -4) if image[y, x, 0] > 200]
    return found


@pytest.mark.parametrize(
    ("name", "rotation", "shape"),
    [("a.mp4", 0, (16, 9)), ("a.ts", 0, (16, 9)), ("a.mkv", 0, (16, 9)), ("a.mov", 90, (9, 16))],
)
def test_the_sample_aspect_ratio_is_kept_on_writing(aerozoo, tmp_path, name, rotation, shape):
    path = write_marked(tmp_path / name, Fraction(4, 3), rotation)
    assert next(iter(zoo.frames(path))).image.shape[:2] == ((64, 48) if rotation else (48, 64))
    overrides = ("--box", "8,8,16,16", "tracker=kcf", "loop=none")
    assert aerozoo("follow", path, *overrides, "--out", tmp_path / "out").status == 0
    with av.open(str(tmp_path / "out/video.mp4")) as written:
        assert written.streams.video[0].display_aspect_ratio == Fraction(*shape)


def test_the_containers_sample_aspect_ratio_overrides_the_codecs(tmp_path):
    path = write_marked(tmp_path / "a.mp4", Fraction(4, 3))
    data = path.read_bytes()
    path.write_bytes(data.replace(b"pasp\0\0\0\4\0\0\0\3", b"pasp\0\0\0\2\0\0\0\1"))
    assert {frame.pixel_aspect for frame in zoo.frames(path)} == {2}


@contextlib.contextmanager
def served(path):
    """`path`'s bytes as a live stream on a local port, which goes on sending them."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        done = threading.Event()

        def send():
            with server.accept()[0] as connection, contextlib.suppress(OSError):
                while not done.wait(0.02):
                    connection.sendall(path.read_bytes())

        threading.Thread(target=send, daemon=True).start()
        try:
            yield f"tcp://127.0.0.1:{server.getsockname()[1]}"
        finally:
            done.set()


def live_frames(path, count):
    with served(path) as url, zoo.frames(url) as stream:
        return list(itertools.islice(stream, count))


@pytest.mark.parametrize(
    ("message", "expected", "turned"),
    [("rotate=90", (-4, 4), True), ("rotate=180", (-4, -4), False), ("flip=horizontal", (4, -4), False)],
)
def test_an_orientation_sei_persists_between_key_frames_in_files_and_streams(
    tmp_path, patient, message, expected, turned
):
    path = write_marked(tmp_path / "a.ts", 2, message=message)
    read = [*zoo.frames(path), *live_frames(path, 4)]
    assert {(corner(one.image), one.pixel_aspect) for one in read} == {(expected, 0.5 if turned else 2)}


def test_a_joined_recording_does_not_inherit_an_orientation(tmp_path):
    turned, plain = write_marked(tmp_path / "a.ts", message="rotate=180"), write_marked(tmp_path / "b.ts")
    (tmp_path / "c.ts").write_bytes(turned.read_bytes() + plain.read_bytes())
    assert [corner(frame.image) for frame in zoo.frames(tmp_path / "c.ts")] == [(-4, -4)] * 12 + [(4, 4)] * 12


def test_a_live_hdr_stream_is_tone_mapped(tmp_path, patient):
    signal = hdr_signal(203 * (COLOURS / 255) ** 2.4 @ TO_BT2020.T, HLG)
    (frame,) = live_frames(write_patches(tmp_path / "a.ts", signal, BT2020, False, HLG, BT2020), 1)
    np.testing.assert_allclose(frame.image[8, 8::16], COLOURS, atol=4)
