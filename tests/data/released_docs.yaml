# What the last release's README, docs and model cards show, for tests/test_docs.py. Users rely on it: do not edit
# an entry to make a test pass.

# The shell and Python blocks, verbatim.
pages:
  README.md:
    sh:
    - |
      make demo    # installs into .venv; then trains, exports, follows, tracks and flies on rendered scenes
      make test
    - |
      source .venv/bin/activate
      aerozoo serve                                               # the page above, on a simulated drone
      aerozoo follow flight.mp4 --box 412,220,38,90 --out walk    # one subject: x, y, width, height in frame 1
      aerozoo track sky.mp4 --out swarm                           # drones, birds, airplanes and helicopters
      aerozoo locate cameras.json observations.csv --out where    # one subject in 3D, from several cameras
      aerozoo simulate --scene scene.obj --route route.csv --out flight
      python train.py backbone=resnet50 logger=wandb              # any part is a word; `aerozoo models` lists them
      python tools/export.py checkpoint=mamba_tracker format=onnx out=tracker_onnx
  docs/detection.md:
    sh:
    - |
      python train.py task=detect                                        # YOLOX on rendered swarms: no download
      python train.py task=detect backbone=mamba data=detect_visdrone data.root=/data/VisDrone
      python train.py task=detect detector=faster_rcnn backbone=resnet50 data=detect_yolo data.root=my_set
      aerozoo track flight.mp4 --out run detector.weights=runs/NAME
    - |
      python train.py experiment=table6_yolox_small data.root=halmstad out=runs/yolox
      aerozoo eval detect halmstad/test detector=yolox detector.weights=runs/yolox --per-class --every 100
    - |
      aerozoo eval detect halmstad/test results --per-class --out plots
      aerozoo eval detect halmstad/test detector=yolox --per-class --every 10     # run a detector, on one frame in ten
    python:
    - |
      import zoo

      detector = zoo.detector()  # the shipped drone detector; or zoo.detector("detector=detr")
      for frame in zoo.frames("sky.mp4"):
          found = detector(frame.image)
          print(found.boxes, found.scores, [detector.names[kind] for kind in found.classes])
  docs/export.md:
    sh:
    - |
      python tools/export.py checkpoint=mamba_tracker format=onnx out=tracker_onnx   # or: aerozoo export …
      aerozoo follow flight.mp4 --box 412,220,38,90 --out walk tracker.weights=tracker_onnx

      aerozoo export checkpoint=drone precision=int8 calibration=sky.mp4 out=drone_int8
      aerozoo export checkpoint=embedder out=embedder_onnx
    - |
      pip install --group edge
      pip install --no-deps .
    - |
      aerozoo serve 0 tracker.weights=tracker_onnx embedder.weights=embedder_onnx
      aerozoo track sky.mp4 --out swarm detector.weights=drone_int8
    - |
      aerozoo setup-sophgo
      aerozoo export checkpoint=mamba_tracker format=bmodel chip=bm1684 out=tracker_se5
      aerozoo export checkpoint=drone format=bmodel chip=bm1684x precision=f16 out=drone_se7
  docs/flight.md:
    sh:
    - |
      aerozoo simulate --scene scene.obj --route route.csv --drones 3 --seed 0 --out flight
      aerozoo simulate --scene scene.obj --route route.csv --out late link.delay=0.3 link.loss=0.2
      aerozoo simulate --scene scene.obj --route route.csv --out tracked --render
    python:
    - |
      from pathlib import Path

      import zoo
      from zoo.scenes.places import place

      scene, route = place("town", seed=1).save(Path("town"))  # or "wood"
      report = zoo.simulate(scene, route, "flight", "noise.pixels=2", drones=5, video=False)
  docs/following.md:
    sh:
    - |
      aerozoo follow flight.mp4 --box 412,220,38,90 --out walk      # x, y, width, height in the first frame
      aerozoo follow flight.mp4 --box 412,220,38,90 --start 300 --out walk
      aerozoo follow UAV123 --out results --no-video                # every sequence, from its first label
      aerozoo eval sot UAV123 results --out plots
    python:
    - |
      import zoo

      follower = zoo.follower("tracker=mamba")  # the same words as on the command line
      for frame in zoo.frames("flight.mp4"):
          result = follower.start(frame, (412, 220, 38, 90)) if frame.index == 0 else follower.update(frame)
          print(result.state, result.box, result.confidence)

      print(zoo.evaluate_sot("UAV123", "results").scores()["auc"])
  docs/following_results.md:
    sh:
    - |
      make oracles contrib
      python tools/benchmarks/following.py detector.weights=yolox_nano.onnx    # about 40 minutes; or --trackers mamba
  docs/live.md:
    sh:
    - |
      aerozoo serve                                             # a simulated drone: open the address that it prints
      aerozoo serve rtsp://192.168.144.25:8554/main.264         # your camera; commands are shown, and not flown
      aerozoo serve rtsp://192.168.144.25:8554/main.264 --mavlink udpin:127.0.0.1:14540 controller.view_degrees=81
    - |
      aerozoo serve 0 pose=ultralytics pose.model.weights=yolo11s-pose.pt    # needs the extra `ultralytics`
    - |
      python tools/benchmarks/live.py detector.weights=yolox_nano.onnx    # or detector=none
  docs/locating.md:
    sh:
    - |
      aerozoo locate cameras.json observations.csv --out located

      aerozoo follow north.mp4 --box 412,220,38,90 --out runs/north    # one folder for each camera, by its name
      aerozoo follow east.mp4 --box 800,310,30,84 --out runs/east
      aerozoo locate cameras.json runs --out located locator.ahead=1
  docs/loops.md:
    sh:
    - |
      aerozoo follow flight.mp4 --box 412,220,38,90 --out walk tracker=csrdcf            # lighter
      aerozoo follow flight.mp4 --box 412,220,38,90 --out walk loop=paper
      aerozoo follow sky.mp4 --box 600,200,22,14 --out drone detector=yolox              # the drone detector
      aerozoo follow flight.mp4 --box 412,220,38,90 --out walk detector=none embedder=colours   # no download
  docs/nodes.md:
    sh:
    - |
      python train.py activation=hardswish activation._target_=my_nodes.Snake
    python:
    - |
      # my_nodes.py
      import torch


      class Snake(torch.nn.Module):
          def forward(self, x):
              return x + torch.sin(x) ** 2
  docs/protocol.md:
    python:
    - |
      import zoo
      from zoo.live.client import Client

      with Client("http://127.0.0.1:8765") as client:  # and token="…", if the server has one
          for frame in zoo.frames("flight.mp4"):
              stamp = client.send(frame.image)  # or send_bytes(data, "NV21", (width, height))
              if frame.index == 0:
                  client.start((412, 220, 38, 90))
              state = client.wait(lambda state: state["time"] == stamp)  # a live program need not wait
              print(state["state"], state["box"], client.command.forward, client.command.yaw_rate)
          print(client.latency.summary["round_trip"])
  docs/results.md:
    sh:
    - |
      AEROZOO_NANOTRACK=nanotrackv2 python tools/benchmarks/latency.py detector.weights=yolox_nano.onnx
    - |
      python tools/benchmarks/exports.py onnx bmodel
    - |
      python tools/ablate.py data.root=sot out=ablation trainer.max_epochs=1 data.steps=300 data.batch_size=8 data.val_steps=48
  docs/swarms.md:
    sh:
    - |
      aerozoo track flight.mp4 --out run                  # the shipped detector, and association=swarm
      aerozoo track flight.mp4 --out run classes=drone    # no birds, airplanes or helicopters
      aerozoo track UAVSwarm-28 --detections UAVSwarm-28/det/det.txt --out results/UAVSwarm-28
      aerozoo eval mot UAVSwarm-28 results --out plots
    - |
      python train.py task=gnmot                                            # rendered swarms
      python train.py task=gnmot data=gnmot_mot data.root=UAVSwarm/train    # MOTChallenge's layout
      aerozoo track flight.mp4 --out run association=gnmot association.weights=runs/NAME
    python:
    - |
      import zoo

      tracker = zoo.tracker("association=swarm")  # the same words as on the command line
      for frame in zoo.frames("flight.mp4"):
          tracks = tracker.update(frame)  # or update(frame, detections)
          print(tracks.ids, tracks.boxes, tracks.classes, tracks.seen)

      print(zoo.evaluate_mot("UAVSwarm-28", "results").scores()["hota"])
  docs/training.md:
    sh:
    - |
      python train.py                                    # the Mamba tracker, on rendered figures: no download
      python train.py backbone=resnet50 logger=wandb
      python train.py data=got10k data.root=/data/GOT-10k data.workers=8 trainer.devices=2
      python train.py -m ffn=kan,mlp seed=0,1            # a sweep: a numbered folder for each job
      python train.py resume=runs/2026-12-29_10-00-00
    - |
      python train.py task=reid data=reid data.root=/data/GOT-10k
      python train.py task=reid embedder=timm embedder.name=resnet18.a1_in1k data=reid data.root=/data/UAVSwarm
      aerozoo follow flight.mp4 --box 412,220,38,90 --out walk embedder.weights=runs/NAME
    - |
      python tools/ablate.py data.root=sot out=ablation trainer.max_epochs=1 logger=wandb     # or: aerozoo ablate …
      python tools/ablate.py experiment=tracker_paper data.root=MDMT score=MDMT/val out=ablation \
          hydra/launcher=submitit_slurm hydra.launcher.gpus_per_node=1 hydra.launcher.timeout_min=1440
  checkpoints/drone.md:
    sh:
    - |
      python tools/prepare_halmstad.py Drone-detection-dataset/Data/Video_V halmstad
      python train.py experiment=drone_detector data.root=halmstad
    - |
      python tools/train_ultralytics.py halmstad peer 50
      AEROZOO_ULTRALYTICS=peer/run/weights/last.pt python tools/benchmark.py detection
  checkpoints/gnmot.md:
    sh:
    - |
      python train.py task=gnmot trainer.max_epochs=6
  checkpoints/goturn.md:
    sh:
    - |
      python train.py experiment=goturn data.root=sot data.clips=halmstad/train
  checkpoints/mamba_tracker.md:
    sh:
    - |
      python train.py experiment=mamba_tracker data.root=sot data.clips=halmstad/train out=runs/first
      python train.py experiment=mamba_tracker data.root=sot data.clips=halmstad/train \
          init=runs/first seed=1 trainer.max_epochs=5 optimizer.lr=3e-3 out=runs/second
      python train.py experiment=mamba_tracker data.root=sot data.clips=halmstad/train data.unlabelled=hit_uav/train \
          init=runs/second seed=2 trainer.max_epochs=11 optimizer.lr=3e-3 data.near=0.6
  checkpoints/thermal.md:
    sh:
    - |
      aerozoo track thermal.mp4 --out search detector.weights=thermal
    - |
      python tools/prepare_hit_uav.py HIT-UAV-Infrared-Thermal-Dataset/normal_json hit_uav
      python train.py experiment=thermal_detector data.root=hit_uav
    - |
      aerozoo eval detect hit_uav/annotations/test.json detector=yolox detector.weights=thermal --per-class
  inline commands:
    sh:
    - |
      make benchmark
      make lint
      make programs
      make quick
      make setup
      make sophgo
      make test
      python tools/benchmark.py association
      python tools/benchmark.py locate
      python tools/benchmark.py planners
      python tools/benchmark.py scan
      python tools/benchmarks/endurance.py
      python tools/benchmarks/flight.py CONDITION...
      python tools/benchmarks/pipelines.py detector.weights=yolox_nano.onnx
      python tools/prepare_halmstad.py Drone-detection-dataset/Data/Video_V OUT

# Overrides in the text, after a command that takes them. Those that do not conflict share a line, to save time.
overrides:
- track detector=yolox detector.weights=FILE +detector.overlap=128 +detector.limit=1000 +detector.device=cpu
  association=swarm association.coast=0 association.memory=2 association.camera=null classes=drone
  +association.tuning.confirming=0.5 +association.tuning.neutral_score=0.3 +association.tuning.faint_score=0.1
- track detector=faster_rcnn association=bytetrack 'classes=[drone,helicopter]'
- track detector=ultralytics association=gnmot association.appearance=0
- follow tracker=mamba loop=none tracker.near=1 tracker.device=cpu detector=none embedder=colours
- follow tracker=goturn loop=default detector=yolox_nano embedder=mobilenetv2 embedder.weights=RUN
- follow tracker=csrdcf loop=paper loop/motion=constant_velocity embedder=timm embedder.name=NAME
- follow tracker=kcf detector=detr
- serve tracker=mil controller.max_speed=0
- locate fusion=median
- train task=sot +activation.NAME=VALUE +mixer.wavelet=db2 out=DIR overwrite=true resume=RUN seed=0 optimizer=muon
  trainer.max_epochs=10 trainer.max_steps=2 trainer.max_time=00:01:30:00 trainer.devices=2 trainer.accelerator=cpu
  +trainer.NAME=VALUE logger=wandb logger.wandb.offline=true
- train backbone=timm backbone.name=NAME backbone.pretrained=true init=CHECKPOINT data=lasot optimizer=adam
- train task=reid optimizer=adamw
- train task=goturn optimizer=sgd
- train task=gnmot data=gnmot_mot
- train task=detect data=detect_halmstad data.val=null
- train experiment=tracker_paper data.root=MDMT
- train experiment=mamba_tracker init=mamba_tracker
- train experiment=table1_resnet18
- train experiment=table6_yolox
- ablate seeds=3 only=[resnet18,mlp] '+rows.NAME.words="ffn=mlp pooling=sppf"' hydra/launcher=submitit_slurm

# Settings that the text names without a value.
settings:
  track: [detector.weights, detector.threshold, detector.classes, detector.nms, detector.tile]
  train task=detect data=detect_halmstad: [data.train, data.val, task.ema, model.strides, data.names, data.samples,
    data.augmentation.size, data.max_side]
  train: [data.root, task.weights, backbone.widths, backbone.depths, model.widths, model.depths, model.template_size,
    model.search_size, model.search_factor, trainer.max_epochs, trainer.precision, data.batch_size, optimizer.lr,
    data.steps, data.figures, data.patches, data.occluded, data.absent, data.max_gap, data.shift, data.zoom, data.clips,
    data.clip_share, data.unlabelled, data.near, task.teacher]
  follow: [tracker.device, embedder.device, embedder.weights, tracker.weights, tracker.near, tracker.reach, tracker.size_rate,
    tracker.memory, tracker.momentum, tracker.doubt, tracker._target_, embedder.size, loop.lost_below, loop.found_above,
    loop.sure, loop.patience, loop.interval, loop.camera, loop.bank, loop.motion, loop.judge, loop.motion.agility]
  simulate: [limits.speed, limits.min_altitude, limits.clearance, limits.standoff, limits.sight, camera.width, sampler.distance,
    noise.pixels, noise.position, link.delay, dropout.drone, limits.separation, limits.closest, planner.optimiser.scouts,
    planner.optimiser.evaluations, planner.curve._target_, limits.acceleration, limits.turn_degrees, limits.max_altitude,
    camera.height, camera.view_degrees, noise.degrees, noise.drift, link.loss, dropout.after, agility, starts]
  serve: [controller.delay, controller.view_degrees, controller.subject_size, controller.height_weight, controller.max_speed,
    controller.max_turn_degrees, controller.max_acceleration, controller.max_turn_acceleration_degrees, stale, silence]
  locate: [locator.ahead, fusion.gate, locator.pixels, locator.rate, locator.max_gap, locator.agility, locator.gate,
    locator.predictor]
  follow loop=paper: [loop.filters, loop.score, loop.exists]
  train task=goturn: [model.size]
  train task=reid: [data.views, data.identities, task.illumination]
  export: [checkpoint, format, precision, calibration, size, chip]
  ablate: [score]
  follow tracker=csrdcf: [tracker.padding, tracker.rate, tracker.rounds]
  follow tracker=kcf: [tracker.window, tracker.rate]
  follow tracker=goturn: [tracker.weights, tracker.device, tracker.size_rate]

# Config group options that the text and its tables name.
nodes:
  activation: [ditac, hardswish]
  association: [bytetrack, gnmot, swarm]
  backbone: [darknet53, darknet_nano, mamba, mobilenetv2, resnet18, resnet50, timm]
  data: [detect_coco, detect_halmstad, detect_hit_uav, detect_mdmt, detect_mot, detect_rendered, detect_uavdt, detect_uavswarm,
    detect_video_csv, detect_visdrone, detect_yolo, dtb70, folder, gnmot_mot, got10k, lasot, mdmt, otb, reid, rendered,
    uav123, vot]
  detector: [detr, faster_rcnn, none, ultralytics, yolox, yolox_nano]
  embedder: [colours, mobilenetv2, timm]
  experiment: [goturn, mamba_tracker, table1_resnet18, table2_dwconv, table6_faster_rcnn, table6_yolox]
  ffn: [kan, mlp, pykan]
  fusion: [median, robust]
  logger: [wandb]
  loop: [default, none, paper]
  mixer: [dwconv, dwrfem]
  planner: [cpo, cpo_paper, pso]
  pooling: [mixsppf, none, sppf]
  pose: [none, ultralytics]
  task: [detect, gnmot, goturn, reid, sot]
  tracker: [csrdcf, goturn, kcf, mamba, mil]

# Import paths, and the modules that the text names by file.
# Its developer page also named zoo/ablation and zoo/io/checkpoints.py, now zoo/training/ablation and zoo/hub/checkpoints.py.
imports:
- zoo.InputError
- zoo.cli
- zoo.detection
- zoo.detection.Detections
- zoo.detection.base
- zoo.detection.poses
- zoo.detection.poses.Poses
- zoo.evaluate_detections
- zoo.evaluation
- zoo.export
- zoo.export_bmodel
- zoo.export_onnx
- zoo.flight
- zoo.flight.planning
- zoo.io
- zoo.layers
- zoo.layers.ditac
- zoo.layers.mixers
- zoo.layers.sppf
- zoo.live
- zoo.live.client.Client.await_gesture
- zoo.live.client.Client.send_bytes
- zoo.live.client.Client.stop
- zoo.locate
- zoo.metrics
- zoo.models
- zoo.models.backbones.timm
- zoo.models.graphs
- zoo.runtime
- zoo.scenes
- zoo.scenes.swarm
- zoo.tasks
- zoo.tracking
- zoo.tracking.loop.embedding
- zoo.tracking.multi.base
- zoo.tracking.multi.base.Association
- zoo.tracking.single.base
- zoo.tracking.single.base.Estimate
