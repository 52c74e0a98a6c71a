"""The demo's swarm: tiny rendered drones under a shaking camera."""

from pathlib import Path


def swarm_demo(folder: Path) -> str:
    """Track a rendered swarm into `folder`, replacing an earlier demo there. Returns a one-line summary."""
    from zoo.api.tracker import tracker
    from zoo.datasets.mot.motchallenge import format_rows, read_tracks
    from zoo.datasets.mot.sequences import MotSequence, open_sequence
    from zoo.io.result_folder import Output
    from zoo.metrics.mot import count
    from zoo.pipelines.track import track_rows, write_results
    from zoo.scenes.swarm import SwarmScene, simulate_detections
    from zoo.video.encoding import VideoWriter

    scene = SwarmScene(drones=12, sizes=(10.0, 24.0), shake=5.0)
    with Output(folder, "demo", ["scene.mp4", "gt.txt"], overwrite=True).open() as paths:
        with VideoWriter(paths["scene.mp4"], scene.rate) as writer:
            for index in range(scene.length):
                writer.write(scene.image(index), index / scene.rate)
        paths["gt.txt"].write_text(format_rows(scene.labels), "utf-8")
    detections = simulate_detections(scene.labels)
    write_results(
        tracker("detector=none"), open_sequence(folder / "scene.mp4"), detections, folder, overwrite=True
    )
    swarm = count(scene.labels, read_tracks(folder / "tracks.txt")).scores()
    baseline = track_rows(tracker("detector=none", "association=bytetrack"), MotSequence(), detections)
    bytetrack = count(scene.labels, baseline).scores()
    return (
        f"Tracked {scene.drones} rendered drones from simulated detections: HOTA {swarm['hota']:.2f} with "
        f"{swarm['idsw']} ID switches (ByteTrack: {bytetrack['hota']:.2f} with {bytetrack['idsw']}). "
        f"See {folder / 'video.mp4'}"
    )
