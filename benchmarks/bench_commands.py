"""Every command and its Python call: on a tiny input beside ``--version``, and on ten times a usual one.

    python benchmarks/bench_commands.py [NAME...]

What needs no server is timed by processor time, as the least of three runs. The rest is timed once, by the
clock, with the downloads in the cache. A call is timed with its imports done.
"""

import itertools
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
from bench_sequences import rows, trace

import triton_casebook as casebook
from triton_casebook.cli import _GROUPS
from triton_casebook.collection.prefetch import fetch_all
from triton_casebook.ensembles import check, fix
from triton_casebook.explain import explain
from triton_casebook.ordering import analyse_order, analyse_trace
from triton_casebook.probe import probe
from triton_casebook.rehearse import reduce, rehearse
from triton_casebook.report import build_report
from triton_casebook.report.refresh import refresh_notebook
from triton_casebook.runs import Run, Trial
from triton_casebook.runs.provenance import provenance
from triton_casebook.runs.store import RunWriter
from triton_casebook.stacks import stacks

COMMAND = Path(sys.executable).with_name("triton-casebook")
TENSOR = "data_type: TYPE_FP32 dims: [4]"
STEP = f"""backend: "python" instance_group {{ kind: KIND_CPU }}
input {{ name: "X" {TENSOR} }} output {{ name: "Y" {TENSOR} }}"""
CODE = """import triton_python_backend_utils as pb_utils
class TritonPythonModel:
    def execute(self, requests):
        values = [pb_utils.get_input_tensor_by_name(each, "X").as_numpy() for each in requests]
        return [pb_utils.InferenceResponse([pb_utils.Tensor("Y", each)]) for each in values]
"""
_held, _numbers = ExitStack(), itertools.count()
_scratch = Path(_held.enter_context(tempfile.TemporaryDirectory()))


def new() -> Path:
    return _scratch / f"{next(_numbers)}"


def written(text: str, suffix: str = "") -> Path:
    path = new().with_suffix(suffix)
    path.write_text(text)
    return path


def repository(ensembles: int, steps: int = 3, models: int = 1) -> Path:
    """Chains whose first inner tensor is an output too, which is a fault."""
    configs = {f"step{n}": STEP for n in range(models)}
    for number in range(ensembles):
        wired = "".join(
            f'step {{ model_name: "step{(number + n) % models}" model_version: -1 '
            f'input_map {{ key: "X" value: "t{n}" }} output_map {{ key: "Y" value: "t{n + 1}" }} }}\n'
            for n in range(steps)
        )
        configs[f"chain{number}"] = (
            f'platform: "ensemble" input {{ name: "t0" {TENSOR} }} output {{ name: "t1" {TENSOR} }}\n'
            f'output {{ name: "t{steps}" {TENSOR} }} ensemble_scheduling {{ {wired} }}'
        )
    root = new()
    for name, config in configs.items():
        (root / name / "1").mkdir(parents=True)
        (root / name / "config.pbtxt").write_text(config)
        (root / name / "1" / ("model.py" if config is STEP else ".keep")).write_text(CODE * (config is STEP))
    return root


def log(lines: int) -> Path:
    healthy = "".join(
        f"I0101 10:00:00.000000 1 infer_handler.h:{n}] Process, step {n}\n" for n in range(lines)
    )
    return written(f"{healthy}Received message larger than max (4817136 vs. 4194304)\n")


def stored_run(requests: int) -> Path:
    history = pd.DataFrame(
        {"sent_s": pd.RangeIndex(requests) / 997, "outcome": "ok", "detail": "", "status": "OK"}
    )
    history.loc[::50, ["outcome", "detail"]] = ["fault", "it came late"]
    server = {"name": "triton", "version": "2.51.0"}
    trials = [Trial(role, role, history, server=server) for role in ("fault", "fix")]
    return RunWriter(Run("made-up", provenance(), trials)).save()


@cache
def server(models: int) -> Any:
    return _held.enter_context(casebook.start_triton(repository(models, models=models), metrics=True))


def notebook(cells: int) -> Path:
    code = [nbformat.v4.new_code_cell(f"print({n})") for n in range(cells)]
    return written(nbformat.writes(nbformat.v4.new_notebook(cells=code)), ".ipynb")


def shown(*runs: Path) -> str:
    return repr(casebook.post_mortem(*runs) if runs[1:] else casebook.open_run(runs[0]))


@dataclass
class Work:
    words: Callable[[Any], list[Any]]
    call: Callable[[Any], object] | None
    make: Callable[[int], Any] = lambda size: None
    tiny: int = 1
    usual: int = 0
    """0 where the input has no size."""
    unit: str = ""
    is_live: bool = False


def _of_models(size: int) -> Path:
    return repository(max(1, size // 4), models=max(1, size - size // 4))


def _of_steps(size: int) -> Path:
    return repository(1, size)


WORK = {
    "explain": Work(lambda x: ["explain", x], lambda x: repr(explain(x)), log, 1, 50_000, "lines"),
    "check": Work(lambda x: ["check", x], lambda x: repr(check(x)), _of_models, 1, 40, "models"),
    "check --html": Work(lambda x: ["check", x, "--html", new()], None, _of_models, 1, 40, "models"),
    "fix": Work(
        lambda x: ["fix", x, "--out", new()], lambda x: fix(x, new()).text(), _of_models, 1, 40, "models"
    ),
    "order": Work(
        lambda x: ["order", x],
        lambda x: repr(analyse_order(x)),
        lambda n: written("request_id,seq\n" + rows(n, "{},{}\n")),
        4,
        10_000,
        "responses",
    ),
    "trace": Work(
        lambda x: ["trace", x],
        lambda x: repr(analyse_trace(x)),
        lambda n: written(trace(n, 4)),
        5,
        5_000,
        "spans",
    ),
    "show": Work(lambda x: ["show", x], shown, stored_run, 10, 20_000, "requests a trial"),
    "show RUN...": Work(
        lambda x: ["show", *x], lambda x: shown(*x), lambda n: [stored_run(1000)] * n, 2, 4, "runs"
    ),
    "show --html": Work(
        lambda x: ["show", *x, "--html", new()],
        lambda x: casebook.post_mortem(*x).write_page(new()),
        lambda n: [stored_run(1000 + each) for each in range(n)],
        1,
        2,
        "runs",
    ),
    "export-models": Work(lambda _: ["export-models", new()], lambda _: casebook.export_models(new())),
    "fetch": Work(lambda _: ["fetch"], lambda _: fetch_all(), is_live=True),
    "probe": Work(
        lambda x: ["probe", "--url", x.url], lambda x: repr(probe(x.url)), server, 1, 2, "Python models", True
    ),
    "probe --load": Work(
        lambda n: ["probe", "--url", server(1).url, "--model", "chain0", "--load", "--requests", n],
        lambda n: repr(probe(server(1).url, "chain0", load=True, requests=n)),
        int,
        10,
        1000,
        "requests",
        True,
    ),
    "probe --serve": Work(
        lambda x: ["probe", "--serve", x],
        lambda x: repr(probe(serve=x)),
        lambda n: repository(1, models=n),
        1,
        2,
        "Python models",
        True,
    ),
    "stacks": Work(
        lambda x: ["stacks", "--pid", x.process.pid],
        lambda x: repr(stacks(x.process.pid)),
        server,
        1,
        2,
        "Python models",
        True,
    ),
    "rehearse": Work(lambda x: ["rehearse", x], lambda x: repr(rehearse(x)), _of_steps, 2, 4, "steps", True),
    "reduce": Work(
        lambda x: ["reduce", x, "--out", new()],
        lambda x: reduce(x, out=new()),
        _of_steps,
        2,
        4,
        "steps",
        True,
    ),
    "reproduce": Work(
        lambda _: ["reproduce", "output-subset"], lambda _: casebook.reproduce("output-subset"), is_live=True
    ),
    "bisect": Work(
        lambda _: ["bisect", "output-subset", "--versions", "2.33,2.51"],
        lambda _: casebook.bisect("output-subset", versions=["2.33", "2.51"]),
        is_live=True,
    ),
    "gpu-check": Work(
        lambda _: ["gpu-check", "--out", new(), "--device", "cpu", "--only", "output-subset"],
        None,
        is_live=True,
    ),
    "report": Work(
        lambda x: ["report", x, "--out", new()],
        lambda x: build_report(new(), [x]),
        notebook,
        1,
        20,
        "cells",
        True,
    ),
    "refresh": Work(lambda x: ["refresh", x], refresh_notebook, notebook, 1, 20, "cells", True),
    "lab": Work(
        lambda _: ["lab", "--", "--version"], None, is_live=True
    ),  # up to where JupyterLab takes over
}


def processor_time() -> float:
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def seconds(act: Callable[[], object], is_live: bool = False) -> float:
    clock, times = time.monotonic if is_live else processor_time, []
    for _ in range(1 if is_live else 3):
        began = clock()
        act()
        times.append(clock() - began)
    return min(times)


def command(words: list[Any]) -> None:
    done = subprocess.run([COMMAND, *map(str, words)], capture_output=True, text=True)
    assert done.returncode in (0, 1) and done.stdout + done.stderr, (words, done.stderr)


def cells(work: Work) -> Iterator[str]:
    inputs = [work.make(size) for size in ([work.tiny, work.usual, 10 * work.usual] if work.usual else [0])]
    start = seconds(lambda: command(["--version"]))
    for act in (lambda given: command(work.words(given)), work.call):
        if act is None:
            yield from ("", "", "")
            continue
        if act is work.call and work.usual:
            act(inputs[0])  # for its imports
        tiny, *larger = (seconds(lambda each=each, act=act: act(each), work.is_live) for each in inputs)
        yield f"{tiny / start:.2f}"
        yield from (f"{larger[1] / start:.1f}", f"{larger[1] / larger[0]:.1f}") if larger else ("", "")


def main() -> None:
    assert {name.split()[0] for name in WORK} == {name for names in _GROUPS.values() for name in names}
    os.environ |= {"TRITON_CASEBOOK_RUNS": str(_scratch / "runs"), "TRITON_CASEBOOK_QUIET": "1"}
    print(
        f"--version: {seconds(lambda: command(['--version'])):.2f} s. Tiny and tenfold are in units of that."
    )
    print("| Work | Usual input | Command: tiny | tenfold | over usual | Call: tiny | tenfold | over usual |")
    print("|---" * 8 + "|")
    with _held:
        for name in sys.argv[1:] or WORK:
            work = WORK[name]
            usual = f"{work.usual:,} {work.unit}" if work.usual else ""
            print("|", " | ".join([f"`{name}`", usual, *cells(work)]), "|", flush=True)


if __name__ == "__main__":
    main()
