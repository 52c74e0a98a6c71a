"""One review: its footage, its tracks, and the edits that are saved as they are made."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from zoo.errors import InputError, first_line
from zoo.io.ownership import locked
from zoo.review import journal
from zoo.review.contents import Contents
from zoo.review.edits import Effect
from zoo.review.fields import Fields
from zoo.review.history import History
from zoo.review.originals import Originals, find_originals
from zoo.review.tracks import TRACKING, Track
from zoo.structures.track_table import TrackTable
from zoo.video.clip import Clip

_COPY = ".seekable.mp4"


class Project:
    """Made by `open`. Any thread may edit it."""

    def __init__(self, originals: Originals, clip: Clip) -> None:
        self.originals, self.clip, self.folder = originals, clip, originals.folder
        self.lock = threading.RLock()
        """Held by each edit. Hold it to make an edit depend on the contents."""
        self.on_change: Callable[[], None] = lambda: None
        self.revision = 0
        """How many edits there have been."""
        self._history = History(originals.contents())
        self._journal = journal.Journal(self.folder / journal.NAME, originals.header())
        self._last_by_tab: dict[str, tuple[int, Any, Effect]] = {}
        last = max((int(rows.frames[-1]) for rows in self.contents.rows.values()), default=0)
        if originals.run and last > clip.count:
            raise InputError(
                f"{originals.run.path}: reaches frame {last}, and {clip.source.path} ends at {clip.count}"
            )
        for line, edit in self._journal.read():
            try:
                self._apply(edit, lambda: None)
            except (ValueError, KeyError, TypeError) as error:
                raise InputError(f"{self._journal.path}, line {line}: {first_line(error)}") from None

    @classmethod
    @contextmanager
    def open(cls, path: Path, source: Path | None = None, out: Path | None = None) -> Iterator["Project"]:
        """Open footage, a result folder or an earlier review. Its edits are kept in `out`, or beside it."""
        originals = find_originals(path, source, out)
        with locked(originals.folder, "another review has it open; close that, or choose another --out"):
            if stored := journal.read_header(originals.folder / journal.NAME):
                originals.require_same(stored)
            with closing(_open_clip(originals)) as clip:
                yield cls(originals, clip)

    @property
    def contents(self) -> Contents:
        """As they are now. Later edits leave this value as it is."""
        return self._history.contents

    def descriptions(self) -> dict[str, str | None]:
        """What undo would take back, and redo repeat."""
        with self.lock:
            return self._history.descriptions()

    def fields(self, values: Any) -> Fields:
        """A JSON object, to be checked against this footage."""
        return Fields(values, self.clip.count, self.clip.size)

    def edit(self, edit: dict[str, Any]) -> Effect:
        """Check an edit, save it and apply it."""
        with self.lock:
            effect = self._apply(edit, lambda: self._journal.append(edit))
        self.on_change()
        return effect

    def edit_from_tab(self, edit: dict[str, Any], tab: str, serial: int, revision: int) -> Effect:
        """An edit by a tab that had seen `revision`. If it comes again after a lost reply, it counts once."""
        with self.lock:
            _, last_serial, effect = self._last_by_tab.get(tab, (0, None, None))
            if effect and last_serial == serial:
                return effect
            if any(other != tab and last[0] > revision for other, last in self._last_by_tab.items()):
                raise InputError("another tab changed the tracks meanwhile, so this edit was not made")
            return self.edit(edit | {"tab": tab, "serial": serial})

    def _apply(self, edit: dict[str, Any], save: Callable[[], None]) -> Effect:
        effect = self._history.apply(self.fields(edit), save)
        self.revision += 1
        if "tab" in edit:
            self._last_by_tab[edit["tab"]] = self.revision, edit.get("serial"), effect
        return effect

    def tracks(self) -> dict[int, Track]:
        """By ID."""
        contents = self.contents
        return {one: Track(contents.info[one], rows) for one, rows in sorted(contents.rows.items())}

    def table(self, checked: bool | None = None) -> TrackTable:
        """Every box; or with `checked`, those of the checked tracks that were seen, or else all others."""
        contents = self.contents
        if checked is None:
            return contents.table(self.clip.times)
        chosen = {
            one: rows[((rows.states == TRACKING) & contents.info[one].checked) == checked]
            for one, rows in contents.rows.items()
        }
        return contents.table(self.clip.times, {one: rows for one, rows in chosen.items() if len(rows)})


def _open_clip(originals: Originals) -> Clip:
    clip, run = Clip(originals.source, originals.folder / _COPY), originals.run
    if run is None or originals.skipped or originals.annotated or originals.source.images:
        return clip
    frames, times = run.tracks.rows.frames, run.tracks.times
    if frames.max(initial=0) > clip.count or np.isnan(times).all() or clip.agrees(frames, times):
        return clip
    clip.close()
    return Clip(originals.source, originals.folder / _COPY, damaged=True)
