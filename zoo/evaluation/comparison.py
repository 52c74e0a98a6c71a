"""Several trackers' scores on one set, with bootstrap intervals over its sequences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Generic, TypeVar

import numpy as np

from zoo.evaluation.mot import MotReport
from zoo.evaluation.sot import SotReport
from zoo.metrics.bootstrap import LEVEL, Statistic, resampling_weights
from zoo.metrics.mot import MotCounts
from zoo.structures.boxes import Array

Report = TypeVar("Report", SotReport, MotReport)
FEW_SEQUENCES = 10
"""Under this many, a percentile interval covers clearly less than its level."""


@dataclass(frozen=True)
class Column:
    """How a score is printed: times `scale`, with `digits` decimals, and perhaps with its interval."""

    key: str
    heading: str
    digits: int = 3
    scale: float = 1
    best: int = 1
    """1 if the highest is best, -1 if the lowest is, and 0 if neither."""
    shows_interval: bool = False


@dataclass(frozen=True)
class ScoreTable(Generic[Report]):
    """Each tracker's report and its `rows` of scores, by name. A score that is undefined is left out."""

    reports: Mapping[str, Report]
    columns: Sequence[Column]
    rows: Mapping[str, Mapping[str, Statistic]]
    title: str
    caption: str

    def scores(self) -> dict[str, Any]:
        """As JSON values: each tracker's report, with its table's other scores and its `intervals`."""
        results = {}
        for name, row in self.rows.items():
            report = self.reports[name].scores()
            others = {key: one.value for key, one in row.items() if key not in report}
            intervals = {key: list(one.interval) for key, one in row.items() if one.interval}
            results[name] = report | others | {"intervals": intervals}
        return {"level": LEVEL, "results": results}


_SOT_COLUMNS = (
    Column("auc", "AUC", shows_interval=True),
    Column("precision", "Precision", shows_interval=True),
    Column("f_score", "F-score"),
    Column("failure_rate", "Failure rate", best=-1),
    Column("wrong_subject_rate", "Wrong subject", best=-1),
)
_MOT_COLUMNS = (
    Column("hota", "HOTA", 1, 100, shows_interval=True),
    Column("deta", "DetA", 1, 100),
    Column("assa", "AssA", 1, 100),
    Column("mota", "MOTA", 1, 100, shows_interval=True),
    Column("idf1", "IDF1", 1, 100, shows_interval=True),
    Column("fp", "FP", 0, best=-1),
    Column("fn", "FN", 0, best=-1),
    Column("idsw", "IDSW", 0, best=-1),
)


def compare_sot(
    reports: Mapping[str, SotReport], speeds: Mapping[str, float] | None = None
) -> ScoreTable[SotReport]:
    """`reports` are of the same sequences, and the first is the baseline. `speeds` are in FPS."""
    resampled = {name: _resample_sot(report) for name, report in reports.items()}
    return _table(reports, resampled, _SOT_COLUMNS, speeds or {})


def compare_mot(
    reports: Mapping[str, MotReport], speeds: Mapping[str, float] | None = None
) -> ScoreTable[MotReport]:
    """As `compare_sot`. Reports with classes add a column of HOTA for each."""
    resampled = {name: _resample_mot(report) for name, report in reports.items()}
    table = _table(reports, resampled, _MOT_COLUMNS, speeds or {})
    classes = dict.fromkeys(label for report in reports.values() for label in report.classes)
    rows = {
        name: {**row}
        | {f"hota_{label}": Statistic(c.scores()["hota"]) for label, c in reports[name].classes.items()}
        for name, row in table.rows.items()
    }
    more = [Column(f"hota_{label}", f"HOTA, class {label}", 1, 100) for label in classes]
    return replace(table, rows=rows, columns=[*table.columns, *more])


def _resample_sot(report: SotReport) -> dict[str, Array]:
    weights = resampling_weights(len(report.sequences))

    def mean(values: list[float]) -> Array:
        return weights @ values / len(values)

    each = [curves.scores() for curves in report.sequences.values()]
    scores = {key: mean([one[key] for one in each]) for key in ("auc", "precision", "failure_rate")}
    precision = mean([one.precision for one in report.long_term.values()])
    recall = mean([one.recall for one in report.long_term.values()])
    right = mean([one.right.sum() for one in report.trust.values()])
    tracking = mean([one.frames.sum() for one in report.trust.values()])
    with np.errstate(invalid="ignore"):
        return scores | {
            "f_score": 2 * precision * recall / (precision + recall),
            "wrong_subject_rate": 1 - right / tracking,
        }


def _resample_mot(report: MotReport) -> dict[str, Array]:
    """A total is not a mean of the sequences' scores, so their counts are resampled."""
    weights = resampling_weights(len(report.sequences))
    sums = (
        weights @ np.array([getattr(one, field.name) for one in report.sequences.values()])
        for field in fields(MotCounts)
    )
    totals = [MotCounts(*counts).scores() for counts in zip(*sums, strict=True)]
    return {column.key: np.array([total[column.key] for total in totals]) for column in _MOT_COLUMNS}


def _table(
    reports: Mapping[str, Report],
    resampled: Mapping[str, Mapping[str, Array]],
    columns: Sequence[Column],
    speeds: Mapping[str, float],
) -> ScoreTable[Report]:
    baseline, main = next(iter(reports)), columns[0]
    count = len(reports[baseline].sequences)
    difference = replace(main, key=f"{main.key}_difference", heading=f"{main.heading} difference", best=0)
    rows = {}
    for name, scores in resampled.items():
        if name != baseline:
            scores = {**scores, difference.key: scores[main.key] - resampled[baseline][main.key]}
        rows[name] = {
            key: Statistic.of(values) if count > 1 else Statistic(float(values[0]))
            for key, values in scores.items()
            if np.isfinite(values[0])
        } | ({"fps": Statistic(speeds[name])} if name in speeds else {})
    title = f"{count} sequence{'s' * (count != 1)}, {reports[baseline].scores()['protocol']} protocol"
    caption = f"{title}. The difference is from the first row. {_interval_note(count)}"
    speed: list[Column] = [Column("fps", "FPS", 0)] if speeds else []
    return ScoreTable(reports, [*columns, difference, *speed], rows, title, caption)


def _interval_note(sequences: int) -> str:
    if sequences == 1:
        return "Intervals need several sequences."
    note = f"Brackets are {LEVEL:.0%} bootstrap intervals over sequences"
    return f"{note}; on so few, they are too narrow." if sequences < FEW_SEQUENCES else f"{note}."
