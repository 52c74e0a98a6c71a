"""The contents after a series of edits, with undo and redo."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from zoo.errors import InputError
from zoo.review.contents import Changes, Contents
from zoo.review.edits import Effect, effect
from zoo.review.fields import Fields

MAX_UNDO = 200


@dataclass
class _Step:
    op: str
    description: str
    before: Changes
    after: Changes


class History:
    """Following adds its rows in parts. They join the step that set the box, so one undo takes all back."""

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self._done: deque[_Step] = deque(maxlen=MAX_UNDO)
        self._undone: list[_Step] = []
        self._new_id = max(contents.rows, default=0) + 1

    def descriptions(self) -> dict[str, str | None]:
        """What undo would take back, and redo repeat."""
        stacks = {"undo": self._done, "redo": self._undone}
        return {op: steps[-1].description if steps else None for op, steps in stacks.items()}

    def apply(self, edit: Fields, save: Callable[[], None] = lambda: None) -> Effect:
        """`save` is called once the edit is known to be valid. If it fails, nothing has changed."""
        op = edit.values.get("op")
        if op in ("undo", "redo"):
            source, target = (self._done, self._undone) if op == "undo" else (self._undone, self._done)
            if not source:
                raise InputError(f"there is nothing to {op}")
            save()
            target.append(step := source.pop())
            found = Effect(step.before if op == "undo" else step.after, step.description)
        else:
            found = effect(self.contents, edit, self._new_id)
            save()
            step = _Step(str(op), found.description, self.contents.values(found.changes), found.changes)
            self._record(step, edit.values.get("continues") is True)
        self.contents = self.contents.changed(found.changes)
        self._new_id = max([self._new_id, *(key + 1 for name, key in found.changes if name == "rows")])
        return found

    def _record(self, step: _Step, continues: bool) -> None:
        joined = self._following_step(step, continues) if step.op == "follow" else None
        if joined is None:
            self._done.append(step)
        else:
            joined.op, joined.after = step.op, joined.after | step.after
        if joined is None or any(step.after.keys() & one.after.keys() for one in self._undone):
            self._undone.clear()

    def _following_step(self, step: _Step, continues: bool) -> _Step | None:
        """The step that followed rows join: that of their earlier part, or a box that was just set."""
        (key,) = step.after
        last = next((one for one in reversed(self._done) if key in one.after), None)
        if last is None or continues:
            return last
        return last if last is self._done[-1] and last.op in ("add", "move") else None
