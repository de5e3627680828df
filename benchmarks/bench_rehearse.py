"""`rehearse` on ten steps, beside one start of the same ten stand-ins."""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from triton_casebook import start_triton
from triton_casebook.rehearse import rehearse
from triton_casebook.rehearse.preparation import Prepared, prepare

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from check.builders import ensemble, step_config, write_repository  # noqa: E402

WIRES = ["IN", *(f"T{index}" for index in range(1, 10)), "OUT"]
CHAIN = [f"{WIRES[index]} > m{index} > {WIRES[index + 1]}" for index in range(10)]
FORK = [*CHAIN[:7], "T7 > m7 > A", "T7 > m8 > B", "A B > m9 > OUT"]
# The ensemble, the release, and the verdict that it must get.
SHAPES = {
    "healthy chain": (ensemble("IN", "OUT", *CHAIN), "2.51", "not-reproduced"),
    "broken subsets": (ensemble("IN", "T5 OUT", *CHAIN), "2.51", "reproduced"),
    "subsets and the join race": (ensemble("IN", "A B OUT", *FORK), "2.33", "reproduced"),
}


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def start_once(prepared: Prepared) -> float:
    """Until it is ready. Stopping it is not counted."""
    with start_triton(prepared.stand_ins.models(), prepared.releases.started, device="cpu") as server:
        return server.start_seconds


def rehearse_once(repository: Path, release: str, verdict: str) -> None:
    run = rehearse(repository, "pipeline", triton=release)
    assert run.verdict == verdict, run


def main(repeats: int = 3) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TRITON_CASEBOOK_RUNS"] = scratch
        steps = {f"m{index}": step_config() for index in range(10)}
        for label, (config, release, verdict) in SHAPES.items():
            repository = write_repository(Path(scratch, label), pipeline=config, **steps)
            prepared = prepare(repository, "pipeline", release)
            work = partial(rehearse_once, repository, release, verdict)
            pairs = [(start_once(prepared), timed(work)) for _ in range(repeats)]
            start, whole = map(statistics.median, zip(*pairs, strict=True))
            print(
                f"rehearse, 10 steps, {label:26} {whole:5.1f} s  {whole / start:3.1f} times one start of "
                f"Triton {release} ({start:.1f} s; target: 3)",
                flush=True,
            )


if __name__ == "__main__":
    main()
