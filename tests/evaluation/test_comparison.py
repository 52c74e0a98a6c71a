"""Tables of several trackers: their intervals, their formats, and the commands that write them."""

import csv
import io
import json
import operator
from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from scipy.stats import bootstrap
from tracking_sets import mot_set, sot_set

import zoo
from zoo.cli.entries import entries
from zoo.datasets.mot.motchallenge import format_rows
from zoo.datasets.sot.box_files import box_row
from zoo.evaluation.comparison import compare_mot, compare_sot
from zoo.evaluation.table_formats import latex_text, one_line, to_csv, to_latex, to_markdown
from zoo.metrics.bootstrap import resampling_weights
from zoo.scenes.swarm import SwarmScene, simulate_detections

SEQUENCES = 20


@pytest.fixture(scope="module")
def sot(tmp_path_factory):
    """Sequences differ far more than `worse` does from `better`."""
    root, rng = tmp_path_factory.mktemp("sot"), np.random.default_rng(0)
    for number in range(SEQUENCES):
        truth = np.tile([50.0, 50, 40, 40], (int(rng.integers(10, 40)), 1))
        shifts = rng.uniform(0, 45) * rng.random((len(truth), 1)) * [1, 0, 0, 0]
        for name, boxes in (("truth", truth), ("better", truth + shifts), ("worse", truth + 1.1 * shifts)):
            (root / name).mkdir(exist_ok=True)
            (root / name / f"s{number}.txt").write_text("".join(map(box_row, boxes)))
    return root


@pytest.fixture(scope="module")
def table(sot):
    return compare_sot({name: zoo.evaluate_sot(sot / "truth", sot / name) for name in ("better", "worse")})


def test_scores_are_the_reports_own_and_intervals_are_scipys(table):
    aucs = {}
    for name, report in table.reports.items():
        for key in ("auc", "precision", "f_score", "failure_rate", "wrong_subject_rate"):
            assert table.rows[name][key].value == pytest.approx(report.scores()[key])
        aucs[name] = np.array([one["auc"] for one in report.scores()["sequences"].values()])
    for key, values in (("auc", aucs["worse"]), ("auc_difference", aucs["worse"] - aucs["better"])):
        expected = bootstrap([values], np.mean, method="percentile", rng=1).confidence_interval
        assert table.rows["worse"][key].interval == pytest.approx(expected, abs=0.05 * np.ptp(expected))


def test_a_paired_difference_separates_trackers_whose_intervals_overlap(table):
    better, worse = table.rows.values()
    assert better["auc"].interval[0] < worse["auc"].value
    assert worse["auc_difference"].interval[1] < 0


def test_multi_object_intervals_pool_the_resampled_counts(tmp_path):
    for seed in range(5):
        labels = SwarmScene(seed, 2 + seed, 8 + 4 * seed).labels
        tracks = simulate_detections(labels, seed, 0.03 * seed, false=0, identified=True)
        for name, rows in (("truth", labels), ("tracks", tracks)):
            (tmp_path / name).mkdir(exist_ok=True)
            (tmp_path / name / f"{seed}.txt").write_text(format_rows(rows))
    report = zoo.evaluate_mot(tmp_path / "truth", tmp_path / "tracks", per_class=True)
    row, counts = compare_mot({"a": report}).rows["a"], list(report.sequences.values())
    draws = (np.repeat(range(5), weights) for weights in resampling_weights(5)[1:].astype(int))
    totals = [reduce(operator.add, (counts[index] for index in draw)).scores() for draw in draws]
    for key in ("hota", "mota", "idf1", "idsw"):
        assert row[key].value == pytest.approx(report.scores()[key])
        assert row[key].interval == pytest.approx(np.percentile([one[key] for one in totals], [2.5, 97.5]))
    assert row["hota_1"].value == pytest.approx(report.classes["1"].scores()["hota"])


@given(st.text("a1 \n\t|\\`*_[]()<>&#;!~$=+-@\"',{}%^:/é", min_size=1, max_size=12).filter(str.strip))
def test_a_name_stays_text_in_each_format(table, name):
    named = replace(table, rows=dict(zip((name, "other"), table.rows.values(), strict=True)))
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(to_markdown(named))
    cells, width = [token for token in tokens if token.type == "inline"][:-1], 1 + len(table.columns)
    assert len(cells) == 3 * width
    assert [(part.type, part.content) for part in cells[width].children] == [("text", one_line(name).strip())]
    _, (cell, auc, *_), _ = csv.reader(io.StringIO(to_csv(named)))
    assert cell in (one_line(name), f"'{one_line(name)}") and cell.lstrip()[0] not in "=+-@"
    assert float(auc) == pytest.approx(table.rows["better"]["auc"].value, abs=1e-6)
    lines = to_latex(named).splitlines()
    row = lines[lines.index(r"\midrule") + 1]
    assert row.replace(r"\&", "").count("&") == width - 1 and row.lstrip()[0] not in "[*("


def test_latex_commands_are_printed_and_not_run():
    assert latex_text(r"\input{a_b} 5% --") == r"\textbackslash{}input\{a\_b\} 5\% -{}-"


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        (["a/ECO.txt", "b/run/boxes.txt"], ["ECO", "run"]),
        (["runs/a/test", "runs/b/test"], ["a", "b"]),
        (["x/a", "y/a", "y/b", "y/b"], ["x/a", "y/a", "y/b", "y/b (2)"]),
        (["tracker=kcf", "loop=none"], ["kcf loop=none"]),
        (["tracker=glob([k*,mil])", "peer", "loop=none"], ["peer", "kcf", "mil"]),
        (
            ["tracker=kcf,mil", "+loop.a=range(1,3)"],
            [f"{t} loop.a={a}" for t in ("kcf", "mil") for a in "12"],
        ),
        (["tracker.weights=runs/a (1),runs/ffn=kan"], ["runs/a (1)", "runs/ffn=kan"]),
    ],
)
def test_default_names(arguments, names):
    assert [entry.name for entry in entries(arguments, [], None)] == names


def test_each_run_has_its_own_folder_inside_the_output():
    names = ["../../up", "a/b", "A b", ".."]
    folders = [entry.path for entry in entries(["loop.a=1,2,3,4"], names, Path("out"))]
    assert folders == [Path("out/results", name) for name in ("up", "a_b", "A_b_2", "run")]


def test_results_give_one_table_and_one_plot(sot, table, aerozoo, tmp_path):
    arguments = ("eval", "sot", sot / "truth", sot / "better", sot / "worse")
    outcome = aerozoo(*arguments, "--name", "[red]$x^$", "--name", "_b", "--out", tmp_path)
    assert "[red]$x^$" in outcome.out and "20 sequences" in outcome.out and "FPS" not in outcome.out
    files = {"run.json", "scores.json", "success.png", "success.pdf", "table.md", "table.csv", "table.tex"}
    assert {path.name for path in tmp_path.iterdir()} == files
    assert f"**{table.rows['better']['auc'].value:.3f}** [" in (tmp_path / "table.md").read_text()
    assert json.loads(aerozoo(*arguments, "--json").out) == table.scores()
    assert aerozoo(*arguments, "--out", tmp_path).refused("--overwrite")
    assert aerozoo(*arguments, "--name", "a").refused("--name", "2 results")
    assert aerozoo(*arguments, "--name", "a", "--name", "a").refused("different")
    assert aerozoo(*arguments, "tracker.rate=interval(0,1)").refused("aerozoo tune")
    assert aerozoo(*arguments, "tracker.rate=range(1,1000000000)").refused("over 100 runs")


def test_overrides_run_and_their_results_compare_again(aerozoo, tmp_path):
    truth, out = sot_set(tmp_path / "set", length=6), tmp_path / "out"
    assert aerozoo("eval", "sot", truth, "tracker=kcf", "loop=none", "tracker.rate=0.1,7").refused("rate")
    ran = aerozoo("eval", "sot", truth, "tracker=kcf,csrdcf", "loop=none", "--out", out, "--json")
    ran = json.loads(ran.out)["results"]
    alone = json.loads(aerozoo("eval", "sot", truth, "tracker=kcf", "loop=none", "--json").out)
    assert alone == zoo.evaluate_sot(truth, out / "results/kcf").scores()
    assert ran["kcf"]["auc"] == alone["auc"] != ran["csrdcf"]["auc"] and ran["kcf"]["fps"] > 0
    again = (out / "results/kcf", "tracker=csrdcf", "loop=none", "--name", "a", "--name", "kcf")
    assert aerozoo("eval", "sot", truth, *again, "--out", out, "--overwrite").refused("is an input")


def test_association_methods_share_given_detections(aerozoo, tmp_path, caplog):
    truth, out = mot_set(tmp_path / "set"), tmp_path / "out"
    outcome = aerozoo("eval", "mot", truth, "association=swarm,bytetrack", "--out", out)
    assert "det/det.txt" in outcome.err and (out / "hota.pdf").is_file()
    for row in csv.DictReader((out / "table.csv").read_text().splitlines()):
        hota = zoo.evaluate_mot(truth, out / "results" / row["tracker"]).scores()["hota"]
        assert float(row["hota_low"]) <= float(row["hota"]) == pytest.approx(hota, abs=1e-6)
    one = aerozoo("eval", "mot", truth / "swarm0", "association.memory=500,600")
    assert "Intervals need several sequences" in one.out and "may have no effect" in caplog.text
    given = ("--detections", "det/det.txt")
    assert aerozoo("eval", "mot", truth, out / "results/swarm", *given).refused("no effect")
    assert aerozoo("eval", "mot", truth, "detector=yolox", *given).refused("no effect")


class Counting:
    """A detector of one box, which counts its calls."""

    names, calls = ("drone", "bird"), 0

    def __call__(self, image):
        Counting.calls += 1
        return zoo.Detections.from_xyxy([[10, 10, 30, 30]], [0.9])


def test_a_detector_runs_once_for_all_association_methods(aerozoo, tmp_path, monkeypatch):
    truth = mot_set(tmp_path / "set", 1, 5, video=True)
    monkeypatch.setattr("zoo.detection.base.Counting", Counting, raising=False)
    sweep = (
        "detector._target_=zoo.detection.base.Counting",
        "association=swarm,bytetrack",
        "classes=drone,bird",
    )
    rows = json.loads(aerozoo("eval", "mot", truth, *sweep, "--json").out)["results"]
    assert Counting.calls == 5
    assert [row["fp"] for row in rows.values()] == [5, 0, 5, 0]
