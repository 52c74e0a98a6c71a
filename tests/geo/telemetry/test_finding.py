"""Finding a video's telemetry, and a video's place in a log."""

from fractions import Fraction

import av
import numpy as np
import pytest

from zoo import notices
from zoo.errors import InputError
from zoo.geo.telemetry import find_telemetry

NOON = int(np.datetime64("2024-05-06T12:00:00").astype(int))


def path(times):
    return 47 + 1e-3 * np.sin(times / 23) + 1e-5 * times, 8 + 1e-3 * np.cos(times / 17)


def cues(start=0.0, seconds=6, flown=path):
    return [
        f"GPS ({flown(start + n)[1]:.6f}, {flown(start + n)[0]:.6f}, 19), H 40.00m" for n in range(seconds)
    ]


def write_subtitles(file, texts):
    file.write_text(
        "".join(f"{n}\n00:00:{n:02},000 --> 00:00:{n + 1:02},000\n{t}\n\n" for n, t in enumerate(texts))
    )


def write_video(file, texts=(), created=None):
    """Six seconds, perhaps with a subtitle stream."""
    with av.open(str(file), "w") as container:
        if created is not None:
            container.metadata["creation_time"] = f"{np.datetime64(created, 's')}Z"
        video = container.add_stream("mpeg4", 5, width=32, height=32)
        timed_text = file.suffix != ".mkv"
        stream = container.add_mux_stream("mov_text" if timed_text else "subrip") if texts else None
        for _ in range(30):
            container.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))))
        container.mux(video.encode())
        for second, text in enumerate(texts):
            packet = av.Packet(len(text).to_bytes(2, "big") * timed_text + text.encode())
            packet.stream, packet.time_base = stream, Fraction(1)
            packet.pts, packet.dts, packet.duration = second, second, 1
            container.mux(packet)
    return file


def write_log(file, recordings=None, flown=path):
    """Five minutes from noon, UTC, in Airdata's columns."""
    lines = ["time(millisecond),datetime(utc),latitude,longitude" + ",isVideo" * (recordings is not None)]
    for tick in range(1500):
        time = tick / 5
        row = [tick * 200, np.datetime64(NOON + int(time), "s"), *flown(time)]
        row += [] if recordings is None else [int(any(start <= time < end for start, end in recordings))]
        lines.append(",".join(map(str, row)))
    file.write_text("\n".join(lines))
    return file


def hover(times):
    return 47.1234567, 8.1234567


@pytest.mark.parametrize("name", ["DJI_0001.SRT", "DJI_0001.srt", "dji_0001.Srt"])
def test_subtitles_beside_the_video_are_found_in_any_letter_case(tmp_path, name):
    video = write_video(tmp_path / "DJI_0001.MP4")
    write_subtitles(tmp_path / "DJI_0002.SRT", cues(100))
    assert find_telemetry(video) is None
    write_subtitles(tmp_path / name, cues())
    assert find_telemetry(video).at(2).latitude == pytest.approx(path(2)[0], abs=1e-6)


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
def test_a_subtitle_stream_inside_the_video_is_found(tmp_path, suffix):
    found = find_telemetry(write_video(tmp_path / f"clip{suffix}", cues()))
    assert found.time == pytest.approx(np.arange(6)) and found.height.tolist() == [40] * 6
    assert found.longitude == pytest.approx(path(found.time)[1], abs=1e-6)


@pytest.mark.parametrize("texts", [["Hello."], ["GPS (0.000000, 0.000000, 0), H 1.00m"], []])
def test_subtitles_without_a_position_warn_if_found_and_are_an_error_if_named(tmp_path, texts):
    video = write_video(tmp_path / "clip.mp4")
    write_subtitles(tmp_path / "clip.srt", texts)
    with notices.collect() as reported:
        assert find_telemetry(video) is None and "clip.srt" in reported.warnings[0]
    with pytest.raises(InputError, match="has no position" if texts else "line 1"):
        find_telemetry(video, tmp_path / "clip.srt")


def test_subtitles_that_end_early_get_a_warning(tmp_path):
    write_subtitles(tmp_path / "clip.srt", cues(seconds=3))
    with notices.collect() as reported:
        find_telemetry(write_video(tmp_path / "clip.mp4"))
    assert "positions for 51% of the video's 6.0 s" in reported.warnings[0]


@pytest.mark.parametrize("start", [0.0, 77.7, 291.3])
def test_a_log_is_aligned_by_the_subtitles_path(tmp_path, start):
    video = write_video(tmp_path / "clip.mp4", cues(start))
    found = find_telemetry(video, write_log(tmp_path / "log.csv", [(20, 26)]))
    assert found.offset == pytest.approx(start, abs=0.05) and found.at(1).height == 40


def test_the_log_of_another_flight_is_refused(tmp_path):
    video = write_video(tmp_path / "clip.mp4", cues(1000))
    with pytest.raises(InputError, match="no part of this log flies the path"):
        find_telemetry(video, write_log(tmp_path / "log.csv"))


@pytest.mark.parametrize(
    ("name", "created", "recordings", "start", "warned"),
    [
        ("clip.mp4", None, [(10, 50), (100, 107)], 100.5, False),
        ("clip.mp4", NOON + 7200 + 203, [(100, 106), (200, 206)], 200, False),
        ("DJI_20240506173140_0001_D.mp4", None, [(100, 106), (200, 206)], 100, False),
        ("clip.mp4", NOON - 8 * 3600 + 42, None, 42, True),
        ("clip.mp4", None, [(30, 90)], 30, True),
    ],
)
def test_a_hover_is_aligned_by_recording_flags_and_clocks(tmp_path, name, created, recordings, start, warned):
    video = write_video(tmp_path / name, cues(flown=hover), created)
    with notices.collect() as reported:
        found = find_telemetry(video, write_log(tmp_path / "log.csv", recordings, hover))
    assert found.offset == pytest.approx(start, abs=0.05) and bool(reported.warnings) == warned


def test_without_evidence_the_offset_is_asked_for(tmp_path):
    video, log = write_video(tmp_path / "clip.mp4"), write_log(tmp_path / "log.csv", [(10, 16), (50, 56)])
    with pytest.raises(InputError, match=r"10\.0 to 16\.0 s, 50\.0 to 56\.0 s.*--telemetry-offset"):
        find_telemetry(video, log)
    assert find_telemetry(video, log, offset=50).at(1).latitude == pytest.approx(path(51)[0])


def test_a_log_of_frames_needs_no_alignment(tmp_path):
    (tmp_path / "log.csv").write_text("frame,latitude,longitude\n1,1.5,2.5\n11,1.5,2.5\n")
    assert find_telemetry(tmp_path, tmp_path / "log.csv", rate=20).time.tolist() == [0, 0.5]
