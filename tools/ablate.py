"""Run the ablations: `python tools/ablate.py data.root=FOLDER out=DIR`. The same as `aerozoo ablate`."""

import sys

from zoo.cli import main

if __name__ == "__main__":
    main(["ablate", *sys.argv[1:]])
