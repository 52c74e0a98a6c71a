#!/usr/bin/env bash
# Writes version_1.zip: small runs, exports and results of format version 1, all from rendered scenes.
# Run it in an empty folder, with `aerozoo` and `python` from an install of commit bb91259.
set -euo pipefail
python - <<'PYTHON'
import json, numpy as np
from zoo.io.box_files import box_row
from zoo.io.video_writer import VideoWriter
from zoo.scenes.walk import walk
with VideoWriter("clip.mp4", 30) as video, open("clip.txt", "w") as labels, open("rows.txt", "w") as rows:
    for index, (image, box) in enumerate(walk(length=6)):
        video.write(np.ascontiguousarray(image[112:208, 256:384]), index / 30)
        labels.write(box_row(box - (256, 112, 0, 0)))
        rows.write(f"{index + 1},1,{box_row(box - (256, 112, 0, 0)).strip()},1,1,1\n")
open("route.csv", "w").write("time,x,y,z\n" + "".join(f"{t / 10},{t / 10},0,1\n" for t in range(3)))
lens = {"camera_matrix": [[500, 0, 320], [0, 500, 240], [0, 0, 1]], "resolution": [640, 480]}
ahead = [[0, -1, 0], [0, 0, -1], [1, 0, 0]]
json.dump({n: lens | {"position": [0, y, 0], "world_to_camera": ahead} for n, y in (("a", 2), ("b", -2))}, open("cameras.json", "w"))
open("seen.csv", "w").write("time,camera,u,v\n" + "".join(f"{t / 10},a,420,240\n{t / 10},b,220,240\n" for t in range(5)))
PYTHON
brief="trainer.max_steps=2 trainer.precision=32-true data.batch_size=2 trainer.enable_progress_bar=false"
aerozoo train $brief model.template_size=64 model.search_size=128 data.steps=2 data.val_steps=1 \
    'backbone.widths=[8,8,8,8]' 'backbone.depths=[0,1,1,1]' 'model.widths=[8,16,16]' model.embedding=8 out=train_sot
aerozoo train task=detect $brief data.augmentation.size=64 data.samples=4 data.val_samples=2 backbone.stem=4 \
    'backbone.widths=[8,8,8,8]' 'backbone.depths=[0,1,1,1]' model.width=8 out=train_detect
aerozoo export checkpoint=train_sot out=export_sot
aerozoo export checkpoint=train_detect out=export_detect
aerozoo follow clip.mp4 --box "$(head -1 clip.txt)" tracker=kcf loop=none --out follow
aerozoo eval sot clip.txt follow --out follow
aerozoo track clip.mp4 --detections rows.txt --out track
aerozoo eval mot rows.txt track/tracks.txt --out eval_mot
aerozoo eval detect rows.txt track/detections.txt --out eval_detect
aerozoo locate cameras.json seen.csv --out locate
aerozoo simulate --route route.csv --drones 2 --out simulate
python -m zipfile -c ../version_1.zip *
