"""Run cases again and again on fresh servers, and count the verdicts."""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator

import triton_casebook as casebook
from triton_casebook.cases import CASE_NAMES


@contextlib.contextmanager
def busy_core() -> Iterator[None]:
    spin = f"import os\nwhile os.getppid() == {os.getpid()}: pass"
    with subprocess.Popen([sys.executable, "-c", spin]) as hog:
        try:
            yield
        finally:
            hog.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASE_NAMES)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--triton", help="a release other than each case's own")
    parser.add_argument("--busy", action="store_true", help="keep one core busy with another process")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, busy_core() if args.busy else contextlib.nullcontext():
        os.environ["TRITON_CASEBOOK_RUNS"] = folder
        for case in args.cases:
            began = time.monotonic()
            runs = [casebook.reproduce(case, triton=args.triton) for _ in range(args.runs)]
            trials = [trial for run in runs for trial in run.trials]
            statuses = Counter(trial.status for trial in trials if trial.role == "fix")
            print(f"{case}: {dict(Counter(run.verdict for run in runs))}; fix trials: {dict(statuses)}")
            for name in dict.fromkeys(trial.name for trial in trials if trial.role == "fault"):
                rates = [trial.rate for trial in trials if trial.name == name]
                print(f"  {name}: {min(rates):.1%} to {max(rates):.1%}")
            for reason in {run.reason for run in runs if run.verdict == "inconclusive"}:
                print(f"  inconclusive: {reason}")
            print(f"  {(time.monotonic() - began) / args.runs:.1f} s a run", flush=True)


if __name__ == "__main__":
    main()
