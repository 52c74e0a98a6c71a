"""SAM 2 as a short-term tracker."""

import pickle
import sys
from importlib.util import find_spec

import numpy as np
import onnx
import pytest
import torch
from onnx import helper, numpy_helper

import zoo
from zoo import notices
from zoo.errors import InputError, Unavailable
from zoo.evaluation.sot_protocols import paint_out
from zoo.hub.registry import SAM2
from zoo.ops.crops import crop
from zoo.runtime import worker
from zoo.runtime.dynamic_int8 import quantise_linear_layers
from zoo.scenes.walk import walk
from zoo.structures.boxes import centres, iou, to_corners
from zoo.tracking.single.sam2 import Sam2Tracker
from zoo.tracking.single.sam2_masks import BoxOffset, search_window, segment
from zoo.tracking.single.sam2_memory import MemoryBank

needs_extra = pytest.mark.skipif(find_spec("transformers") is None, reason="needs the extra sam2")


@pytest.fixture(scope="module")
def scene():
    return list(walk(seed=3, length=10))


@pytest.fixture(scope="module")
def tracker():
    return Sam2Tracker(device="onnx")


def state(tracker):
    """All that changes from frame to frame."""
    parts = (vars(part).items() for part in (tracker, tracker.refiner))
    return pickle.dumps(
        [value for part in parts for name, value in part if name not in ("network", "refiner")]
    )


def test_a_window_stays_inside_the_image():
    image = np.zeros((360, 640, 3), np.uint8)
    assert search_window(image, np.array([300.0, 150, 20, 80]), 4).tolist() == [230, 110, 160, 160]
    assert search_window(image, np.array([-5.0, 330, 40, 40]), 4).tolist() == [0, 200, 160, 160]
    assert search_window(image, np.array([100.0, 50, 300, 300]), 4).tolist() == [0, 0, 640, 360]


def test_a_box_leaves_out_specks_and_look_alikes_but_not_an_occluded_subjects_other_half():
    logits, window = np.full((64, 64), -5, np.float32), np.array([100.0, 200, 128, 128])
    logits[20:28, 28:36] = logits[32:40, 28:36] = 5  # the subject, behind a bar
    logits[17, 26] = logits[20:40, 2:10] = 5
    found = segment(logits, window, 64, expected=np.array([155.0, 241, 16, 40]))
    assert found.box.tolist() == [156, 240, 16, 40]
    assert found.mask.bitmap.sum() == (found.logits > 0).sum() == 128
    assert segment(-np.abs(logits), window, 64) is None


def test_the_first_boxs_margin_scales_with_the_mask():
    mask_box, box = np.array([10.0, 10, 10, 20]), np.array([9.0, 10, 14, 22])
    np.testing.assert_allclose(BoxOffset.between(mask_box, box, 1).apply(2 * mask_box), 2 * box)
    np.testing.assert_allclose(BoxOffset.between(mask_box, box, 0).apply(mask_box), mask_box)


def test_the_bank_keeps_the_first_the_newest_and_spaced_memories():
    bank = MemoryBank(np.array(-1), np.array(-1), recent=3, spacing=4)
    for index in range(1, 1003):
        bank.add_memory(np.array(index))
        bank.add_pointer(np.array(index))
    memories, ages, pointers, pointer_ages = (array.tolist() for array in bank.inputs())
    assert (memories, ages) == ([-1, 996, 1000, 1002], [0, 3, 2, 1])
    assert (pointers, pointer_ages) == ([-1, *range(988, 1003)], [15, *range(15, 0, -1)])


def test_int8_does_not_saturate_on_the_largest_inputs_and_weights():
    constants = {"weight": np.ones((64, 8), np.float32), "bias": np.arange(8, dtype=np.float32)}
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in "xy")
    nodes = [
        helper.make_node("MatMul", ["x", "weight"], ["z"]),
        helper.make_node("Add", ["bias", "z"], ["y"]),
    ]
    tensors = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "linear", [x], [y], tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    quantise_linear_layers(model)
    assert [node.op_type for node in model.graph.node] == ["DynamicQuantizeMatMul"]
    session = worker.start(model.SerializeToString(), {"CPUExecutionProvider": {}}, True)
    (found,) = session.run(None, {"x": np.ones((1, 64), np.float32)})
    np.testing.assert_allclose(found[0], 64 + constants["bias"], rtol=0.01)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"size": 200}, "multiple of 32"),
        ({"memories": 7}, "tracker.memories"),
        ({"precision": "f16"}, "tracker.precision"),
        ({"precision": "int8", "device": "cpu"}, "tracker.device=onnx"),
        ({"device": "tpu"}, "device=tpu"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Sam2Tracker(**settings)


def test_the_missing_extra_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("AEROZOO_CACHE", str(tmp_path))
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match=r"tracker=sam2 needs transformers.*aerozoo\[sam2\]"):
        zoo.follower("sam2", loop="none")


@pytest.mark.slow
@needs_extra
def test_weights_that_are_missing_or_damaged_are_refused(monkeypatch, tmp_path):
    def offline(*arguments, **keywords):
        raise OSError("no route")

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", offline)
    with pytest.raises(Unavailable, match=f"{SAM2.name} cannot be downloaded"):
        Sam2Tracker(device="cpu")
    for name in ("config.json", "model.safetensors"):
        with pytest.raises(InputError, match=f"has no {name}"):
            Sam2Tracker(tmp_path)
        (tmp_path / name).write_text("damaged")
    with pytest.raises(InputError, match="can be loaded"):
        Sam2Tracker(tmp_path)


@pytest.mark.slow
@needs_extra
def test_the_graphs_and_the_bank_agree_with_transformers_streaming_inference(scene):
    from transformers import Sam2VideoInferenceSession

    from zoo.hub.downloads import download_from_hub
    from zoo.models.sam2 import load_sam2

    size = 224  # at which Hiera's windows are the published ones
    network = Sam2Tracker(device="cpu", size=size).network
    oracle, _ = load_sam2(download_from_hub(SAM2.name, "config.json").parent, size)
    assert list(oracle.config.vision_config.backbone_config.window_size_per_stage) == [8, 4, 14, 7]
    window = search_window(*scene[0], 4)
    corners = (to_corners(scene[0][1]).reshape(2, 2) - window[:2]) * size / window[2:]
    prompt = corners.astype(np.float32), np.array([2, 3])
    session = Sam2VideoInferenceSession(video_height=size, video_width=size, dtype=torch.float32)
    coordinates, labels = (torch.from_numpy(array)[None, None] for array in prompt)
    session.add_point_inputs(
        session.obj_id_to_idx(1), 0, {"point_coords": coordinates, "point_labels": labels}
    )
    session.obj_with_new_inputs = [1]
    bank = None
    for image, _ in scene[:4]:
        pixels = crop(image, centres(window), window[2:], size)
        scaled = (pixels / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
        truth = oracle(session, frame=torch.from_numpy(scaled).float().permute(2, 0, 1))
        encoded = network.run("encode", pixels)
        graph, inputs = ("propagate", bank.inputs()) if bank else ("prompt", prompt)
        masks, ious, pointers, logit = network.run(graph, *encoded, *inputs)
        best = ious.argmax() if bank else 0
        # The oracle rounds its memories to bfloat16.
        np.testing.assert_allclose(masks[best], truth.pred_masks[0, 0], atol=0.03)
        np.testing.assert_allclose(logit, truth.object_score_logits.flatten(), atol=0.01)
        logits = torch.nn.functional.interpolate(torch.from_numpy(masks[None]), size, mode="bilinear")[
            0, best
        ]
        (memory,) = network.run(
            "memorise", encoded[0], (logits.sigmoid() if bank else logits > 0).float().numpy()
        )
        if bank:
            bank.add_memory(memory)
            bank.add_pointer(pointers[best])
        else:
            bank = MemoryBank(memory, pointers[best], recent=6, spacing=1)


@pytest.mark.slow
@needs_extra
class TestConverted:
    def test_it_follows_a_walker_with_a_mask_and_stays_put_while_the_walker_is_absent(self, tracker, scene):
        tracker.start(*scene[0])
        for image, box in scene[1:-1]:
            found = tracker.update(image)
            rows, columns = np.nonzero(found.mask.full(*image.shape[1::-1]))
            assert iou([columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1], found.box) > 0.6
            assert iou(found.box, box) > 0.6 and 0.5 < found.confidence <= 1
        before = state(tracker)
        absent = tracker.update(np.full_like(image, 90))
        assert absent.confidence == 0 and absent.mask is None and state(tracker) == before
        assert iou(tracker.update(scene[-1][0]).box, scene[-1][1]) > 0.6

    def test_looks_change_no_result_and_learn_prompts_only_with_a_new_box(self, tracker, scene, monkeypatch):
        (image, box), graphs, run = scene[0], [], tracker.network.run
        monkeypatch.setattr(tracker, "refiner", None)  # its early exit depends on its last look
        tracker.start(image, box)
        first = tracker.look(image, box)
        tracker.look(image, box + np.array([25, 0, 0, 0]))
        again = tracker.look(image, box)
        assert (first.box == again.box).all() and first.confidence == again.confidence
        monkeypatch.setattr(tracker.network, "run", lambda name, *x: graphs.append(name) or run(name, *x))
        tracker.learn(image, first.box + 1)
        assert graphs == ["memorise"]
        for other_image, other_box in [(image, box + np.array([90, 0, 0, 0])), (scene[1][0], box)]:
            tracker.look(image, box)
            graphs.clear()
            tracker.learn(other_image, other_box)
            assert graphs[:2] == ["encode", "prompt"]

    def test_the_refiner_moves_the_box_by_its_weight_and_leaves_the_mask(self, tracker, scene, monkeypatch):
        found = []
        for weight in (0, 0.5, 1):
            monkeypatch.setattr(tracker, "refinement", weight)
            tracker.start(*scene[0])
            found.append(tracker.update(scene[1][0]))
        plain, half, whole = found
        assert 0.5 < iou(plain.box, whole.box) < 1 and (plain.mask.bitmap == whole.mask.bitmap).all()
        np.testing.assert_allclose(half.box, (plain.box + whole.box) / 2)

    def test_its_state_stops_growing(self, tracker, scene, monkeypatch):
        (image, box), outputs, run, sizes = scene[0], {}, tracker.network.run, []

        def replay(graph, *inputs):
            outputs[graph] = outputs.get(graph) or run(graph, *inputs)
            return [array.copy() for array in outputs[graph]]

        monkeypatch.setattr(tracker.network, "run", replay)
        tracker.start(image, box)
        for _ in range(3):
            for _ in range(30):
                tracker.learn(image, tracker.look(image, box).box)
            for _ in range(10):
                tracker.look(image, box)
            sizes.append(len(state(tracker)))
        assert len(set(sizes)) == 1

    def test_edges_and_tiny_boxes_give_finite_results_from_the_cache_alone(self, tracker, scene, monkeypatch):
        monkeypatch.setitem(sys.modules, "transformers", None)
        with notices.collect() as noted:
            follower, image = zoo.follower("sam2", loop="none", device="onnx"), scene[0][0]
        assert noted.devices == {"tracker": "cpu (ONNX Runtime)"}
        for box in [(300, 100, 4, 4), (-3, -3, 8, 8), (0, 0, 640, 360), (0, 170, 640, 1)]:
            follower.start(image, box)
            for current in (image, np.zeros_like(image), np.ascontiguousarray(image[:9, :13])):
                result = follower.update(current)
                assert 0 <= result.confidence <= 1 and (result.box is None or np.isfinite(result.box).all())

    def test_the_default_loop_passes_its_masks_on_and_says_when_the_walker_is_gone(self, tracker, scene):
        follower = zoo.follower(tracker=tracker, detector="none", embedder="colours")
        follower.start(*scene[0])
        for image, box in scene[1:]:
            result = follower.update(image)
            assert result.state == "tracking" and iou(result.box, box) > 0.6 and result.mask.bitmap.any()
        gone = [follower.update(paint_out(image, box)) for _ in range(4)]
        assert all(result.state != "tracking" and result.mask is None for result in gone)
