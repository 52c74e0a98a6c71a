"""`python -m zoo.review.teaching.child ARGUMENTS`: `aerozoo ARGUMENTS`, until its standard input closes.

The system closes a pipe however its other end dies, so this process cannot outlive its parent.
"""

import os
import threading
from importlib.metadata import entry_points


def _exit_at_end_of_input() -> None:
    while os.read(0, 1024):
        pass
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_exit_at_end_of_input, daemon=True).start()
    entry_points(group="console_scripts")["aerozoo"].load()()
