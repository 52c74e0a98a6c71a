"""Run the benchmarks in tools/benchmarks, all or by name: `python tools/benchmark.py scan latency`."""

import argparse
import subprocess
import sys
from pathlib import Path

BENCHMARKS = {path.stem: path for path in sorted(Path(__file__).with_name("benchmarks").glob("[a-z]*.py"))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="|".join(BENCHMARKS))
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"no benchmark {unknown.pop()}")
    for name in names:
        print(f"\n## {name}\n", flush=True)
        subprocess.run([sys.executable, BENCHMARKS[name]], check=True)


if __name__ == "__main__":
    main()
