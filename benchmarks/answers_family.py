"""Probe a seeded family of faulty models and their sound twins on a live server, and count the verdicts.

The family of the tests is the one that the method was corrected on. That of ``answers_unseen.py`` was not.
"""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from answer_harness import Kind, chain, model  # noqa: E402
from triton_casebook.servers import Models, start_triton  # noqa: E402

MARKS = {"fault": "✗", "unsure": "?", "good": "✓"}


def members(family: Any, seed: int) -> Iterator[tuple[str, Any, Models, str | None]]:
    """Each one's name, class, models and faulty step. A twin that is named ``..._faulty`` has the fault."""
    for kind in vars(family).values():
        if isinstance(kind, type) and issubclass(kind, Kind) and can_answer(kind):
            for name, faulty in twins(kind.__name__, kind):
                yield name, kind, Models({name: model(kind, faulty, seed)}), None
    for ensemble, kinds in family.CHAINS.items():
        at_fault = max(place for place, kind in enumerate(kinds) if kind.finds)
        for name, faulty in twins(ensemble, kinds[at_fault]):
            steps = {f"{name}_{place}": kind for place, kind in enumerate(kinds)}
            culprit = f"{name}_{at_fault}" if faulty else None
            models = {step: model(kind, step == culprit, seed) for step, kind in steps.items()}
            yield name, kinds[at_fault], Models(models | {name: chain(*steps.items())}), culprit


def can_answer(kind: Any) -> bool:
    return hasattr(kind, "one") or hasattr(kind, "stream") or kind.batch is not Kind.batch


def twins(name: str, kind: Any) -> list[tuple[str, bool]]:
    return [(name, False), (f"{name}_faulty", True)] if kind.finds else [(name, False)]


def probed(url: str, name: str, kind: Any, source: str | None) -> tuple[dict[str, Any], float]:
    """By the command, so that another release's ``source`` folder is timed in the same way."""
    command = [
        sys.executable,
        "-m",
        "triton_casebook",
        "probe",
        "--url",
        url,
        "--model",
        name,
        "--load",
        "--json",
    ]
    command += ["--sequences", "150"] * ("sequence_batching" in kind.more)
    if kind.data:
        file = Path(os.environ["TRITON_CASEBOOK_RUNS"], "inputs.json")
        file.write_text(json.dumps({"data": kind.data}))
        command += ["--input-data", str(file)]
    began = time.perf_counter()
    done = subprocess.run(
        command, capture_output=True, env=os.environ | ({"PYTHONPATH": source} if source else {})
    )
    return json.loads(done.stdout), time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the members whose names start so")
    parser.add_argument("--family", default="answers_unseen", choices=["answers_unseen", "answer_kinds"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--http", action="store_true")
    parser.add_argument("--part", default="1/1", help="such as 2/3, for the second of three parts")
    parser.add_argument("--against", metavar="HELPERS", help="time another release's helpers folder too")
    args = parser.parse_args()
    part, parts = map(int, args.part.split("/"))
    chosen = list(members(importlib.import_module(args.family), args.seed))[part - 1 :: parts]
    counts: Counter[str] = Counter()
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TRITON_CASEBOOK_RUNS"] = folder
        for name, kind, models, culprit in (
            each for each in chosen if each[0].startswith(tuple(args.names or [""]))
        ):
            with start_triton(models, args=["--cache-config=local,size=8388608"], device="cpu") as server:
                url = f"http://{server.http.address}" if args.http else server.url
                result, seconds = probed(url, name, kind, None)
                ratio = ""
                if args.against:
                    ratios.append(seconds / probed(url, name, kind, args.against)[1])
                    ratio = f" x{ratios[-1]:.2f}"
            mark = MARKS[result["conclusion"]["tone"]]
            group = (
                "faulty"
                if name.endswith("_faulty")
                else "sound"
                if kind.can_be_judged
                else "sound, cannot be judged"
            )
            counts[f"{group} {mark}"] += 1
            if culprit:
                counts[
                    f"step named: {any(f'{culprit}' in each['message'] for each in result['findings'])}"
                ] += 1
            said = result["conclusion"]["headline"].partition(": ")[2]
            print(f"{mark} {name} ({group}) {seconds:.1f} s{ratio}: {said[:200]}", flush=True)
    print(dict(sorted(counts.items())))
    if ratios:
        print(f"time by comparison: median x{statistics.median(ratios):.2f}, at most x{max(ratios):.2f}")


if __name__ == "__main__":
    main()
