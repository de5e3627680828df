"""Make the stored run that ships for each case, or for those named, in data/runs.

The README's first picture is drawn from one of them.
"""

import argparse
import os
import shutil
import tempfile

import triton_casebook as casebook
from triton_casebook.bundled import DATA, ROOT
from triton_casebook.cases import CASE_NAMES
from triton_casebook.ordering import draw_crossings
from triton_casebook.runs.store import RunWriter
from triton_casebook.versions import parse_version

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASE_NAMES)
    parser.add_argument(
        "--installed",
        metavar="BUILD",
        help='use TRITON_CASEBOOK_SERVER, which is BUILD ("a CPU build from source"), and store CASE-RELEASE',
    )
    options = parser.parse_args()
    if not options.installed:
        os.environ["TRITON_CASEBOOK_SERVER"] = "none"
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TRITON_CASEBOOK_RUNS"] = folder
        for case in options.cases:
            run = casebook.reproduce(case)
            print(run)
            if run.verdict != "reproduced":
                raise SystemExit(f"{case} was not reproduced, so its example stays as it is.")
            target = DATA / "runs" / case
            if options.installed:
                release = parse_version(run.server["version"]).short
                target = target.with_name(f"{case}-{release}")
                run.notes.append(f"Stored, not live: this run is of Triton {release}, {options.installed}.")
                RunWriter(run, has_our_configs=True).save()
            shutil.rmtree(target, ignore_errors=True)
            shutil.copytree(run.folder, target)
    run = casebook.open_run(DATA / "runs/shuffled-tokens-2.70")
    panels = {"three instances": run["three instances"], "one instance": run["one instance"]}
    draw_crossings(panels).save(ROOT / "docs/images/fault-and-fix.png")
