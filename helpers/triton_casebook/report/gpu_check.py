"""Everything worth knowing from a GPU machine, in one bounded go: cases, notebook 08 and the GPU tests."""

import importlib.util
import json
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from triton_casebook import bundled
from triton_casebook.cases import all_cases
from triton_casebook.errors import CasebookError
from triton_casebook.privacy import scrub
from triton_casebook.runs import Record, read_run
from triton_casebook.runs.provenance import provenance
from triton_casebook.servers.host import choose_gpu
from triton_casebook.servers.process import Process
from triton_casebook.servers.workspace import Workspace
from triton_casebook.view.cards import Card, ShownAsCard, Table
from triton_casebook.view.conclusion import Answer, Conclusion, Question, conclude

PASSED, FAILED, NOT_RUN = "passed", "failed", "not run"
_ANSWERS: dict[str, Answer] = {PASSED: "clear", FAILED: "fault", NOT_RUN: "not-seen"}
SECONDS = 570
_STEP_SECONDS = 150  # so that one hang leaves time for the rest
_CASEBOOK = (sys.executable, "-m", "triton_casebook")
_TESTS = bundled.ROOT / "tests/gpu"


@dataclass(frozen=True)
class Step:
    name: str
    outcome: str
    detail: str
    seconds: float = 0


@dataclass(repr=False)
class GpuCheck(ShownAsCard):
    gpu: str | None
    steps: list[Step]
    is_finished: bool = False

    @property
    def conclusion(self) -> Conclusion:
        asked = [
            Question(step.name, _ANSWERS[step.outcome], f"{step.name} {step.outcome}: {step.detail}")
            for step in self.steps
        ]
        if not self.is_finished:
            asked.append(Question("the remaining steps", "failed", "it stopped early"))
        if not self.gpu:
            asked.append(Question("the GPU", "not-seen", "that shows nothing about a GPU"))
        passed = sum(step.outcome == PASSED for step in self.steps)
        subject = f"{passed} of {len(self.steps)} steps passed on {self.gpu or 'the CPU'}"
        return conclude(subject, asked, "nothing was left out")

    def to_json(self) -> dict[str, Any]:
        steps = [asdict(step) for step in self.steps]
        return {"gpu": self.gpu, "conclusion": self.conclusion.to_json(), "steps": steps}

    def card(self) -> Card:
        rows = [[step.name, step.outcome, f"{step.seconds:.0f}", step.detail] for step in self.steps]
        table = Table(["Step", "Result", "Seconds", "Detail"], rows)
        return Card(self.conclusion.headline, self.conclusion.tone, table=table)


@dataclass(frozen=True)
class _Job:
    name: str
    command: list[str]
    judge: Callable[[int], tuple[str, str]]
    """From the exit status, and what the command left behind, to an outcome and its detail."""


def gpu_check(
    out: str | Path,
    *,
    device: str = "gpu",
    only: tuple[str, ...] = (),
    seconds: float = SECONDS,
    on_step: Callable[[Step], object] = lambda step: None,
) -> GpuCheck:
    """Fill the new folder ``out``. A step that fails is recorded, and the next one runs."""
    folder, deadline = Path(out).expanduser().absolute(), time.monotonic() + seconds
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise CasebookError(f"{out} exists and is not an empty folder. Choose a new one.")
    result = GpuCheck(choose_gpu(device), [])
    jobs = {job.name: job for job in _jobs(folder)}
    if unknown := set(only) - set(jobs):
        raise CasebookError(f"There is no step {min(unknown)!r}. Choose from: {', '.join(jobs)}.")
    chosen = list(dict.fromkeys(only) or jobs)
    (folder / "logs").mkdir(parents=True)
    for name in chosen:
        step = _run(jobs[name], folder, "gpu" if result.gpu else "cpu", deadline)
        result.steps.append(step)
        result.is_finished = name == chosen[-1] and time.monotonic() < deadline
        summary = {**result.to_json(), "provenance": provenance()}
        (folder / "summary.json").write_text(json.dumps(summary, indent=1), "utf-8")
        on_step(step)
    return result


def _jobs(folder: Path) -> Iterator[_Job]:
    page = [*_CASEBOOK, "report", "08", "--out", str(folder / "site")]
    yield _Job("notebook-08", page, lambda status: (FAILED if status else PASSED, "see site/index.html"))
    for case in all_cases():
        yield _case_job(case.name, folder)
    results = folder / "logs/gpu-tests.xml"
    tests = [sys.executable, "-m", "pytest", "-m", "gpu", "-s", "-p", "no:cacheprovider", str(_TESTS)]
    yield _Job("gpu-tests", [*tests, f"--junitxml={results}"], lambda status: _judge_tests(status, results))


def _case_job(name: str, folder: Path) -> _Job:
    def judge(status: int) -> tuple[str, str]:
        stored = sorted(folder.glob(f"runs/*-{name}-*"))
        if not stored:
            return FAILED, f"no run was stored; see logs/{name}.log"
        return _judge_run(read_run(stored[-1].rename(folder / "runs" / name)))

    return _Job(name, [*_CASEBOOK, "reproduce", name], judge)


def _judge_run(run: Record) -> tuple[str, str]:
    fixes = [trial for trial in run.trials if trial.role == "fix" and trial.ran and not trial.expected]
    unproved = [trial.name for trial in fixes if trial.status != "no fault seen"]
    if not any(trial.ran for trial in run.trials if trial.role == "fault"):
        is_broken = any(trial.problem or trial.faults for trial in run.trials)
        return FAILED if is_broken else NOT_RUN, run.reason
    has_the_fault = any(trial.expected for trial in run.trials if trial.role == "fault" and trial.ran)
    if run.verdict != ("reproduced" if has_the_fault else "not-reproduced"):
        return FAILED, f"{run.verdict}: {run.reason}"
    if unproved:
        return FAILED, f"{run.verdict}, but these fixes were not shown to hold: {', '.join(unproved)}"
    return (
        PASSED,
        f"{run.verdict}, as this release should, and its fixes held; models on {run.server.get('device')}",
    )


def _judge_tests(status: int, results: Path) -> tuple[str, str]:
    if not (_TESTS.is_dir() and importlib.util.find_spec("pytest")):
        return NOT_RUN, "the tests need a checkout, and `python3 scripts/install.py --dev`"
    suite = ElementTree.parse(results).find("testsuite") if results.exists() else None
    results.unlink(missing_ok=True)  # it names this machine
    if status or suite is None:
        return FAILED, "see logs/gpu-tests.log"
    total, skipped = int(suite.attrib["tests"]), int(suite.attrib["skipped"])
    return NOT_RUN if skipped else PASSED, f"{total - skipped} passed, {skipped} skipped"


def _run(job: _Job, folder: Path, device: str, deadline: float) -> Step:
    began = time.monotonic()
    if began >= deadline:
        return Step(job.name, NOT_RUN, "no time was left")
    env = {"TRITON_CASEBOOK_RUNS": str(folder / "runs"), "TRITON_CASEBOOK_DEVICE": device, "TRITON_URL": ""}
    with Workspace() as workspace, Process(job.name, job.command, workspace, env=env) as process:
        try:
            outcome, detail = job.judge(process.wait(round(min(_STEP_SECONDS, deadline - began), 1)))
        except CasebookError as error:
            outcome, detail = FAILED, str(error).splitlines()[0].removesuffix(" It printed:")
        (folder / "logs" / f"{job.name}.log").write_text(scrub(process.log()), "utf-8")
    return Step(job.name, outcome, scrub(detail), round(time.monotonic() - began, 1))
