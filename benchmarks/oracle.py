"""Compare `check` and `fix` with a real Triton on seeded random ensembles, or on mutants of single models.

    python benchmarks/oracle.py [--models] [--first 0] [--count 500] [--triton VERSION] [--refusals FILE]

The exit status is 1 if they disagree anywhere.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from check.load_oracle import compare_loads  # noqa: E402
from check.mutants import schema_paths  # noqa: E402
from check.oracle import run_oracle  # noqa: E402
from triton_casebook.servers import choose_installation  # noqa: E402

ENSEMBLES_PER_SERVER, MODELS_PER_SERVER = 125, 250


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--models", action="store_true", help="mutate every field of single models")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--triton", help="by default the installed server, or else the newest wheel")
    parser.add_argument("--refusals", type=Path, help="with --models, add Triton's refusals to this file")
    args = parser.parse_args()
    seeds = range(args.first, args.first + args.count)
    compare, per_server = (
        (compare_loads, MODELS_PER_SERVER) if args.models else (run_oracle, ENSEMBLES_PER_SERVER)
    )
    counts: Counter[str] = Counter()
    disagreements, changed = [], set()
    for start in range(0, len(seeds), per_server):
        outcome = compare(seeds[start : start + per_server], args.triton)
        counts += outcome.counts
        disagreements += outcome.disagreements
        if args.models:
            changed |= outcome.changed
        if args.models and args.refusals:
            with args.refusals.open("a") as stream:
                for model, text, codes in outcome.refusals:
                    print(json.dumps({"model": model, "text": text, "codes": codes}), file=stream)
    print(f"Triton {choose_installation(args.triton).release.short}, seeds {seeds.start} to {seeds.stop - 1}")
    for what, count in counts.items():
        print(f"{count:7,}  {what}")
    if args.models:
        fields = {".".join(path) for path in schema_paths()}
        print(f"{len(fields & changed):7,}  of the schema's {len(fields)} fields were mutated")
    print(f"{len(disagreements):7,}  disagreements", *disagreements, sep="\n")
    return 1 if disagreements else 0


if __name__ == "__main__":
    sys.exit(main())
