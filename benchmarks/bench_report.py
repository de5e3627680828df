"""A full report, and where its time goes. The aim is under 4 minutes on 2 cores, with a warm cache.

Run it twice if the cache is cold: downloads count as other cells.
"""

import sys
import tempfile
import time

from triton_casebook.report import build_report
from triton_casebook.runs.provenance import describe, provenance
from triton_casebook.view.cards import Table

AIM_SECONDS = 240
PARTS = {
    "server_start": "server start",
    "workload": "workload",
    "other_cells": "other cells: kernel start, imports, analysis, figures, servers outside a case",
    "rendering": "rendering the pages",
}


def main() -> int:
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        report = build_report(folder)
    total = time.monotonic() - began
    print(describe(provenance()), report.card().table, sep="\n\n", end="\n\n")
    rows = [[f"{report.seconds[key]:.1f}", f"{report.seconds[key] / total:.0%}", PARTS[key]] for key in PARTS]
    print(Table(["Seconds", "Share", "Part"], rows))
    print(f"\nIn all {total:.0f} s, {total / AIM_SECONDS:.2f} of the aim of {AIM_SECONDS} s.")
    return 1 if report.failed else 0


if __name__ == "__main__":
    sys.exit(main())
