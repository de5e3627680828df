"""explain, with its whole catalogue, over 200 MB of verbose log, beside grep -ciE with three patterns.

The log is real: Triton at --log-verbose=1 serves some requests, and that part is repeated, with one real
error after every 10 MB. A dense log has the same size, and a real error on every line, each with its own time
and request id.
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from triton_casebook.explain.everyday import MISTAKES, Bench, Request
from triton_casebook.runs.provenance import describe, provenance
from triton_casebook.view.cards import Table

MEGABYTES = (20, 200)
ERROR_EVERY = 10_000_000
REPEATS = 3
WRONG_REQUESTS = ("wrong_size", "wrong_type", "wrong_input_name", "batch_too_large")
GREP = ["grep", "-ciE", "larger than max|unexpected deadlock|failed to load"]
# The command itself, which then reports its memory. ru_maxrss would count that of the parent too.
WITH_MEMORY = """
import atexit, runpy, sys
atexit.register(lambda: print(open("/proc/self/status").read(), file=sys.stderr))
runpy.run_module("triton_casebook", run_name="__main__")
"""
EXPLAIN = [sys.executable, "-c", WITH_MEMORY, "explain", "--json"]


def real_log() -> tuple[str, str, list[str]]:
    """A server's start, its log of healthy requests, and some errors."""
    bench = Bench(mistakes=[MISTAKES[name] for name in WRONG_REQUESTS], args=["--log-verbose=1"])
    try:
        Request(model="pipeline").send(bench.server())  # Triton warns of pinned memory once, on the first
        start = bench.log()
        for _ in range(100):
            Request(model="pipeline").send(bench.server())
        return start, bench.log()[len(start) :], [bench.make(name).heard for name in WRONG_REQUESTS]
    finally:
        bench.close()


def write_log(path: Path, megabytes: int, start: str, serving: str, error: str) -> int:
    """Returns the number of errors in it."""
    stretch = serving * (ERROR_EVERY // len(serving) + 1) + error
    errors = megabytes * 1_000_000 // ERROR_EVERY
    with open(path, "w", encoding="utf-8") as log:
        log.writelines([start, *[stretch] * errors])
    return errors


def write_dense_log(path: Path, megabytes: int, errors: list[str]) -> None:
    ids = random.Random(0)
    with open(path, "w", encoding="utf-8") as log:
        for number in range(megabytes * 1_000_000 // 170):
            prefix = f"E0102 03:{number // 10**6:02}:{number // 10**5 % 10:02}.{number % 10**6:06} 1 a.cc:1]"
            log.write(f'{prefix} "[request id: {ids.getrandbits(64):016x}] {ids.choice(errors)}"\n')


def timed(command: list[str]) -> tuple[float, str, str]:
    """The seconds, output and errors of a whole command. To /dev/null, grep would stop early."""
    began = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, timeout=200)
    return time.perf_counter() - began, done.stdout, done.stderr


def main() -> int:
    (start, serving, heard), rows = real_log(), []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "server.log"
        for megabytes in MEGABYTES:
            errors = write_log(path, megabytes, start, serving, heard[0] + "\n")
            pairs = [(timed([*GREP, str(path)]), timed([*EXPLAIN, str(path)])) for _ in range(REPEATS)]
            grep_seconds = min(grep[0] for grep, _ in pairs)
            seconds, output, status = min(ours for _, ours in pairs)
            peak = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024
            found = [(each["code"], each["count"]) for each in json.loads(output)["diagnoses"]]
            assert found == [("input-shape", errors)], found
            write_dense_log(path, megabytes, heard)
            dense = timed([*EXPLAIN, str(path)])[0]
            times = [f"{each:.2f}" for each in (grep_seconds, seconds, dense)]
            ratios = [f"{seconds / grep_seconds:.1f}", f"{dense / seconds:.1f}"]
            rows.append([megabytes, *times, *ratios, f"{peak:.0f}"])
    print(describe(provenance()), end="\n\n")
    print(Table(["Log, MB", "grep, s", "explain, s", "Dense, s", "To grep", "Dense to it", "Peak MB"], rows))
    locale = os.environ.get("LC_ALL") or os.environ.get("LANG") or "C"
    print(f"\ngrep ran in the locale {locale}.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
