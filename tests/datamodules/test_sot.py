"""Tiny trees in each data set's own layout. A white square moves on black, so a box can be checked by eye."""

import numpy as np
import PIL.Image
import pytest
import torch

from zoo.config import build, compose
from zoo.errors import InputError
from zoo.structures.boxes import clip
from zoo.video.encoding import VideoWriter
from zoo.video.files import read_image

FRAMES = 6


def box(frame):
    return 20 + 14 * frame, 40, 12, 20


def frame_image(frame):
    image, (x, y, w, h) = np.zeros((120, 160, 3), np.uint8), box(frame)
    image[y : y + h, x : x + w] = 255
    return image


def images(folder, digits=8):
    folder.mkdir(parents=True)
    for frame in range(FRAMES):
        PIL.Image.fromarray(frame_image(frame)).save(folder / f"{frame + 1:0{digits}d}.jpg")


def video(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with VideoWriter(path, 30) as writer:
        for frame in range(FRAMES):
            writer.write(frame_image(frame), frame / 30)


def text(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)


def rows(frames=range(FRAMES), separator=","):
    return "".join(separator.join(map(str, box(frame))) + "\n" for frame in frames)


def otb(root):
    for name in ("Jogging", "Human4"):
        images(root / name / "img", 4)
        text(root / name / "groundtruth_rect.1.txt", rows(separator="\t") if name == "Jogging" else "")
        text(root / name / "groundtruth_rect.2.txt", rows())
    return 3


def dtb70(root):
    for name in ("Animal1", "BMX2"):
        images(root / name / "img", 5)
        text(root / name / "groundtruth_rect.txt", rows())
    return 2


def vot(root):
    corners = [(x, y, x + w, y, x + w, y + h, x, y + h) for x, y, w, h in map(box, range(FRAMES))]
    for name, inner in (("ball", "color"), ("bag", "")):
        images(root / name / inner)
        text(root / name / "groundtruth.txt", "".join(",".join(map(str, row)) + "\n" for row in corners))
    text(root / "list.txt", "ball\nbag\n")
    return 2


def uav123(root):
    for name in ("bike1", "group2"):
        images(root / "data_seq" / "UAV123" / name, 6)
    text(root / "anno/UAV123/bike1.txt", rows(range(5)) + "NaN,NaN,NaN,NaN\n")
    text(root / "anno/UAV123/group2_2.txt", rows(range(2, 5)))
    text(root / "anno/UAV20L/group2.txt", rows())
    entry = r"struct('name','group2_2','path','.\data_seq\UAV123\group2\','startFrame',3,'endFrame',5)"
    text(root / "configSeqs.m", f"seqUAV123 = {{{entry}}};")
    return 2


def lasot(root):
    for name in ("person-1", "person-2", "person-3"):
        folder = root / "person" / name
        images(folder / "img")
        text(folder / "groundtruth.txt", "never read" if name == "person-1" else rows(range(5)) + "1,1,9,9\n")
        text(folder / "full_occlusion.txt", "0,0,0,0,0,1")
        text(folder / "out_of_view.txt", "0,0,0,0,0,0")
        text(folder / "nlp.txt", "a person walking")
    text(root / "testing_set.txt", "person-1\n")
    return 2


def got10k(root):
    for split in ("train", "val", "test"):
        folder = root / split / f"GOT-10k_{split}_000001"
        images(folder)
        text(folder / "groundtruth.txt", "never read" if split == "test" else rows(range(5)) + "1,1,9,9\n")
        text(folder / "absence.label", "0\n" * 5 + "1\n")
        text(folder / "cover.label", "8\n" * 5 + "0\n")
    return 2


def mdmt(root):
    for split, name in (("train", "23-1"), ("val", "22-1"), ("test", "26-1")):
        images(root / split / "1" / name)
        boxes = "".join(
            f'<box frame="{f}" xtl="{x}" ytl="{y}" xbr="{x + w}" ybr="{y + h}" outside="0" occluded="1"/>'
            for f, (x, y, w, h) in ((f, box(f)) for f in range(2, 5))
        )
        gone = '<box frame="5" xtl="1" ytl="1" xbr="9" ybr="9" outside="1" occluded="0"/>'
        content = f'<annotations><track id="0" label="car">{boxes}{gone}</track></annotations>'
        text(root / "new_xml" / "1" / f"{name}.xml", "never read" if split == "test" else content)
    return 2


def folder(root):
    video(root / "one" / "video.mp4")
    text(root / "one" / "groundtruth.txt", rows())
    video(root / "Two.MP4")
    text(root / "two.csv", "x,y,w,h\n" + rows())
    return 2


def module(node, root, *overrides):
    return build(compose("train", [f"data={node}", f"data.root='{root}'", *overrides]).data)


@pytest.mark.parametrize("layout", [otb, dtb70, vot, uav123, lasot, got10k, mdmt, folder])
def test_each_layouts_boxes_lie_on_their_subjects(tmp_path, layout):
    count = layout(tmp_path)
    data = module(layout.__name__, tmp_path, "data.batch_size=4")
    tracks = data.train_tracks + data.val_tracks
    assert len(tracks) == count
    assert (
        not {t.files[0] for t in data.train_tracks} & {t.files[0] for t in data.val_tracks}
        or layout is folder
    )
    for track in tracks:
        for frame, (x, y, w, h) in zip(track.frames, track.boxes.astype(int), strict=True):
            assert read_image(track.files[frame])[y : y + h, x : x + w].mean() > 230
    assert next(iter(data.train_dataloader()))["search"].shape == (4, 3, 256, 256)


@pytest.mark.parametrize("small", [0, 1])
def test_augmented_boxes_stay_on_their_subjects(tmp_path, monkeypatch, small):
    monkeypatch.setattr("zoo.datamodules.sot.synthetic.Compositor.add_distractor", lambda self, view: None)
    dtb70(tmp_path)
    plain = ("data.figures=0", "data.patches=0", "data.occluded=0", "data.absent=0", "data.batch_size=40")
    batch = next(iter(module("dtb70", tmp_path, *plain, f"data.near={small}").train_dataloader()))
    assert batch["search"].shape[-1] == 256 >> small
    centred = torch.cat([(128 - batch["size"]) / 2, batch["size"]], dim=1)
    for crops, boxes in ((batch["search"], batch["box"]), (batch["template"], centred)):
        shown = clip(boxes, (0, 0, *crops.shape[2:])).round().astype(int).tolist()
        for image, (x, y, w, h) in zip(crops.float().mean(1), shown, strict=True):
            left, top = max(0, x - 12), max(0, y - 12)
            near = image[top : y + h + 12, left : x + w + 12]
            inside = image[y + h // 2, x + w // 2]
            down, across = ((near - inside).abs() < (near - inside).abs().max() / 2).nonzero().float().mean(0)
            assert (left + across + 0.5, top + down + 0.5) == pytest.approx((x + w / 2, y + h / 2), abs=3.5)


def test_batches_repeat_with_their_seed_and_hold_absent_subjects():
    def first(*overrides):
        return next(iter(build(compose("train", ["data.absent=0.5", *overrides]).data).train_dataloader()))

    batch = first()
    torch.testing.assert_close(batch, first())
    assert not torch.equal(batch["search"], first("seed=1")["search"])
    assert 0 < batch["present"].sum() < 16


def test_detection_clips_of_one_object_join_in(tmp_path):
    lone = "".join(f"{f + 1},drone,{box(f)[0] + 1},41,12,20\n" for f in range(FRAMES))
    for name, content in (("lone", lone), ("pair", lone + "1,bird,5,5,9,9\n")):
        video(tmp_path / f"{name}.mp4")
        text(tmp_path / f"{name}.csv", "frame,class,x,y,w,h\n" + content)
    (track,) = build(compose("train", [f"data.clips='{tmp_path}'"]).data).train_tracks
    np.testing.assert_array_equal(track.boxes, [box(frame) for frame in range(FRAMES)])


def test_bad_sets_are_refused(tmp_path):
    with pytest.raises(InputError, match="no labelled sequences"):
        module("otb", tmp_path)
    dtb70(tmp_path)
    with pytest.raises(InputError, match=r"testing_set\.txt"):
        module("lasot", tmp_path)
    text(tmp_path / "BMX2" / "groundtruth_rect.txt", rows(range(4)))
    with pytest.raises(InputError, match=r"has 4 rows, but .* has 6 frames"):
        module("dtb70", tmp_path)
