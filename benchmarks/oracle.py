"""Compare `check` and `fix` with a real Triton on seeded random ensembles.

    python benchmarks/oracle.py [--first 0] [--count 500] [--triton 2.51]

The exit status is 1 if they disagree anywhere.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from check.oracle import run_oracle  # noqa: E402

PER_SERVER = 125


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--triton", default="2.51")
    args = parser.parse_args()
    seeds = range(args.first, args.first + args.count)
    counts: Counter[str] = Counter()
    disagreements = []
    for start in range(0, len(seeds), PER_SERVER):
        outcome = run_oracle(seeds[start : start + PER_SERVER], args.triton)
        counts += outcome.counts
        disagreements += outcome.disagreements
    print(f"Triton {args.triton}, seeds {seeds.start} to {seeds.stop - 1}")
    for what, count in counts.items():
        print(f"{count:7,}  {what}")
    print(f"{len(disagreements):7,}  disagreements", *disagreements, sep="\n")
    return 1 if disagreements else 0


if __name__ == "__main__":
    sys.exit(main())
