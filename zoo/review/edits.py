"""What each edit changes. docs/reference/review.md lists them; the journal stores them as they come."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from zoo.analytics.regions import Line, Region, parse_regions
from zoo.errors import InputError
from zoo.review.contents import Changes, Contents
from zoo.review.fields import MAX_TRACKS, Fields
from zoo.review.tracks import ABSENT, NO_BOX, TRACKING, TrackInfo, TrackRows, concatenate

MAX_REGIONS, MAX_CORNERS = 32, 64


@dataclass(frozen=True)
class Effect:
    """An edit's changes, its description for Undo, and the track that it leaves selected."""

    changes: Changes
    description: str
    track: int | None = None


def effect(contents: Contents, edit: Fields, new_id: int) -> Effect:
    """Nothing is changed yet. New tracks get IDs from `new_id` on."""
    found = _EDITS[edit.choice("op", _EDITS)](contents, edit, new_id)
    added = sum(
        (value is not None) - (key in contents.rows)
        for (name, key), value in found.changes.items()
        if name == "rows"
    )
    if added > 0 and len(contents.rows) + added > MAX_TRACKS:
        raise InputError(f"a review holds at most {MAX_TRACKS:,} tracks")
    return found


def _put(track: int, rows: TrackRows, info: TrackInfo) -> Changes:
    return {("rows", track): rows, ("info", track): replace(info, edited=True)}


def _remove(track: int) -> Changes:
    return {("rows", track): None, ("info", track): None}


def _box_row(edit: Fields) -> TrackRows:
    by_person = edit.choice("by", ("person", "model"), "person") == "person"
    return TrackRows.of([edit.frame()], edit.box(), 1, TRACKING, by_person)


def _add(contents: Contents, edit: Fields, new_id: int) -> Effect:
    info = TrackInfo(edit.name("label", TrackInfo.label), edit.name("name"))
    return Effect(_put(new_id, _box_row(edit), info), f"add track {new_id}", new_id)


def _move(contents: Contents, edit: Fields, new_id: int) -> Effect:
    track = edit.track(contents.rows)
    rows = contents.rows[track].with_rows(_box_row(edit))
    return Effect(_put(track, rows, contents.info[track]), f"set a box of track {track}", track)


def _absent(contents: Contents, edit: Fields, new_id: int) -> Effect:
    track, (first, last) = edit.track(contents.rows), sorted((edit.frame("first"), edit.frame("last")))
    rows = contents.rows[track].with_rows(TrackRows.of(np.arange(first, last + 1), NO_BOX, 0, ABSENT, True))
    return Effect(_put(track, rows, contents.info[track]), f"mark track {track} absent", track)


def _split(contents: Contents, edit: Fields, new_id: int) -> Effect:
    track, frame = edit.track(contents.rows), edit.frame()
    rows, info = contents.rows[track], contents.info[track]
    if not rows.span[0] < frame <= rows.span[1]:
        raise InputError(f"track {track} needs boxes both before frame {frame} and from it on, to be split")
    later = rows.frames >= frame
    changes = _put(track, rows[~later], info) | _put(new_id, rows[later], replace(info, name=""))
    return Effect(changes, f"split track {track}", new_id)


def _merge(contents: Contents, edit: Fields, new_id: int) -> Effect:
    track, other = edit.track(contents.rows), edit.track(contents.rows, "other")
    if track == other:
        raise InputError("a track cannot be merged with itself")
    both = concatenate([contents.rows[track], contents.rows[other]])
    # Where both have a row: any box before none, then a person's, then a seen one, then that of `track`.
    both = both[np.lexsort((both.states, ~both.by_person, ~both.has_box, both.frames))]
    rows = both[np.unique(both.frames, return_index=True)[1]]
    first, second = contents.info[track], contents.info[other]
    info = replace(first, name=first.name or second.name, checked=first.checked and second.checked)
    return Effect(_put(track, rows, info) | _remove(other), f"merge track {other} into {track}", track)


def _delete(contents: Contents, edit: Fields, new_id: int) -> Effect:
    tracks, kept_in = edit.tracks(contents.rows), "rejected" if edit.flag("rejected", False) else "deleted"
    changes: Changes = {}
    for track in tracks:
        changes |= _remove(track) | {(kept_in, track): contents.rows[track]}
    return Effect(changes, f"delete {_described(tracks)}")


def _rename(contents: Contents, edit: Fields, new_id: int) -> Effect:
    track = edit.track(contents.rows)
    info = contents.info[track]
    label = edit.name("label", TrackInfo.label) if "label" in edit.values else info.label
    name = edit.name("name") if "name" in edit.values else info.name
    changes: Changes = {("info", track): replace(info, label=label, name=name, edited=True)}
    return Effect(changes, f"rename track {track}", track)


def _check(contents: Contents, edit: Fields, new_id: int) -> Effect:
    tracks, checked = edit.tracks(contents.rows), edit.flag("checked")
    changes: Changes = {
        ("info", one): replace(contents.info[one], checked=checked, edited=True) for one in tracks
    }
    return Effect(changes, f"{'check' if checked else 'uncheck'} {_described(tracks)}")


def _complete(contents: Contents, edit: Fields, new_id: int) -> Effect:
    frame = edit.frame()
    return Effect({("complete", frame): edit.flag("complete") or None}, f"mark frame {frame}")


def _regions(contents: Contents, edit: Fields, new_id: int) -> Effect:
    texts: dict[str, list[str]] = {"line": [], "zone": []}
    drawn_in = {}
    for number, region in enumerate(map(edit.part, edit.items("regions", MAX_REGIONS)), start=1):
        kind = region.choice("kind", texts)
        name = region.name("name", f"{kind}{number}")
        texts[kind].append(_option(name, region.points(MAX_CORNERS)))
        if region.values.get("frame") is not None:
            drawn_in[name] = region.frame()
    regions = tuple(parse_regions(texts["line"], texts["zone"]))
    changes: Changes = {("counting", "regions"): regions, ("counting", "drawn_in"): drawn_in}
    return Effect(changes, "change the lines and zones")


def _fixed_camera(contents: Contents, edit: Fields, new_id: int) -> Effect:
    return Effect({("counting", "fixed_camera"): edit.flag("fixed")}, "set whether the camera is fixed")


def _follow(contents: Contents, edit: Fields, new_id: int) -> Effect:
    track = edit.track(contents.rows)
    rows = contents.rows[track].with_rows(_model_rows(edit))
    return Effect({("rows", track): rows}, f"follow track {track}", track)


def _track(contents: Contents, edit: Fields, new_id: int) -> Effect:
    changes: Changes = {}
    for track, info in contents.info.items():
        changes |= {} if info.edited else _remove(track)
    for track, found in enumerate(map(edit.part, edit.items("found", MAX_TRACKS)), new_id):
        changes |= {
            ("rows", track): _model_rows(found),
            ("info", track): TrackInfo(str(found.values["label"])),
        }
    return Effect(changes, "track everything")


def _model_rows(edit: Fields) -> TrackRows:
    rows = TrackRows.from_json(edit.values["rows"])
    for frame in rows.frames[[0, -1]].tolist():
        edit.part({"frame": frame}).frame()
    return rows


def _described(tracks: Sequence[int]) -> str:
    return f"track {tracks[0]}" if len(tracks) == 1 else f"{len(tracks)} tracks"


def _option(name: str, points: np.ndarray) -> str:
    return f"{name}={','.join(f'{value:.10g}' for value in points.ravel().tolist())}"


def region_kind(region: Region) -> str:
    """As edits and `track`'s options name it."""
    return "line" if isinstance(region, Line) else "zone"


def region_option(region: Region) -> str:
    """The argument of `track` that counts at `region`."""
    return f"--{region_kind(region)}={_option(region.name, region.points)}"


PERSON_EDITS: dict[str, Callable[[Contents, Fields, int], Effect]] = {
    "add": _add,
    "move": _move,
    "absent": _absent,
    "split": _split,
    "merge": _merge,
    "delete": _delete,
    "rename": _rename,
    "check": _check,
    "complete": _complete,
    "regions": _regions,
    "fixed_camera": _fixed_camera,
}
_EDITS = PERSON_EDITS | {"follow": _follow, "track": _track}
