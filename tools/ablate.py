"""The occlusion paper's Tables 1 to 5: `python tools/ablate.py data.root=FOLDER out=DIR`, or `aerozoo ablate`."""

import sys

from zoo.cli import main

if __name__ == "__main__":
    main(["ablate", *sys.argv[1:]])
