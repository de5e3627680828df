"""The folder that ``reduce`` writes, and its trial on a fresh server."""

import contextlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from triton_casebook.checking.checker import check_configs
from triton_casebook.configs.findings import Finding
from triton_casebook.configs.flow import Flow
from triton_casebook.engine.substitutes import safe_name
from triton_casebook.errors import CasebookError, StartFailed
from triton_casebook.privacy import scrub
from triton_casebook.rehearse.answers import build, input_shapes
from triton_casebook.rehearse.fixed_copy import check_stand_ins
from triton_casebook.rehearse.reducing.search import Witness
from triton_casebook.rehearse.served.stand_in_values import responses_of
from triton_casebook.rehearse.stand_ins import text_with
from triton_casebook.runs.provenance import describe, describe_software, provenance
from triton_casebook.servers import Model, Models, start_triton
from triton_casebook.servers.choice import installed
from triton_casebook.servers.pause import pause_source
from triton_casebook.versions import KNOWN_FAULTS, Version, parse_version
from triton_casebook.view.text import plain_lines

_KEEP_SERVING = ("--exit-on-error=false", "--strict-readiness=false")
_CLIENT_SECONDS = 90
_CLAIM = ".reducing"
_STREAMED = "every response arrives."
_ANSWER = "every request is answered with the outputs that it asks for."
# The title, what should happen, and the entry of KNOWN_FAULTS.
_WORDS = {
    "output-subset": ("Asking an ensemble for some of its outputs fails", _ANSWER, "output-subset"),
    "nested-output-subset": (
        "An ensemble fails if it maps only some outputs of an inner one",
        _ANSWER,
        "output-subset",
    ),
    "crash": (
        "Triton crashes if an ensemble maps only some outputs of an inner one",
        _ANSWER,
        "nested-subset-crash",
    ),
    "join-race": ("An ensemble fails now and then with 'unexpected deadlock'", _ANSWER, "join-race"),
    "shuffled-responses": (
        "The responses of one request leave an ensemble out of order",
        "they arrive in the order in which the decoupled step sent them.",
        "shuffled-tokens",
    ),
    "optional-feeds-required": ("A request fails if it leaves out an optional input", _ANSWER, None),
    "unbatched-step": ("A batch of two fails at a step that does not batch", _ANSWER, None),
    "rank-between-steps": ("A batch of two fails between two steps", _ANSWER, None),
    "ordered-decoupled-hang": (
        "A decoupled model with preserve_ordering hangs",
        _STREAMED,
        "ordered-decoupled-hang",
    ),
    "inflight-limit-hang": ("max_inflight_requests hangs an ensemble", _STREAMED, "inflight-limit-hang"),
    "step-queue-full": ("A stream overflows the queue of the next step", _STREAMED, "step-queue-full"),
    "queue-full-hang": (
        "An ensemble hangs, or Triton crashes, when a step's queue is full",
        "every request is answered or refused.",
        "queue-full-hang",
    ),
}
_REFUSED = (
    "Triton does not load this ensemble",
    "it loads. The mistake is probably in the configs, not in Triton.",
    None,
)
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    trim_blocks=True,
    keep_trailing_newline=True,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.filters["literal"] = lambda value: json.dumps(value, ensure_ascii=False)


@dataclass(frozen=True)
class Verification:
    """What ``client.py`` did against a fresh server on the folder's models."""

    release: Version
    name: str
    """The release, as the reader spells it."""
    status: int
    printed: str
    log: str = ""
    was_paused: bool = False

    @property
    def result(self) -> str:
        return {1: "shows the fault", 0: "does not show it"}.get(self.status, "could not be tried")


@contextlib.contextmanager
def claimed(out: Path, source: Path) -> Iterator[None]:
    """Make ``out`` this reduction's alone. If nothing is written, it is left as it was."""
    if out.resolve().is_relative_to(source.resolve()):
        raise CasebookError(
            f"{out} is inside {source}, which is never changed. Give --out a folder outside it."
        )
    taken = f"{out} already exists and is not an empty folder, or another `reduce` is writing it."
    with contextlib.ExitStack() as stack:
        try:
            if not os.path.lexists(out):
                out.mkdir(parents=True)
                stack.callback(_remove_if_empty, out)
            (out / _CLAIM).mkdir()
            stack.callback(_remove_if_empty, out / _CLAIM)
            if len(os.listdir(out)) > 1:
                raise FileExistsError
        except (FileExistsError, NotADirectoryError):
            raise CasebookError(f"{taken} Give --out a new folder.") from None
        except OSError as error:
            raise _cannot_write(out, error) from None
        yield


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


def _cannot_write(out: Path, error: OSError) -> CasebookError:
    return CasebookError(f"{error.strerror}: cannot write {out}. Make room, or give --out another folder.")


def write_folder(
    out: Path, witness: Witness, fault: str, status: str, origin: str, verified: Sequence[Verification] = ()
) -> None:
    """Replace an earlier version of the folder only once the new one is whole."""
    findings = _findings(witness)
    graph, is_paused = _graph(witness, findings), any(each.was_paused for each in verified)
    words = {"status": status, "origin": origin, "has_graph": bool(graph), "is_paused": is_paused}
    texts = {
        "client.py": _client(witness, fault),
        "graph.svg": graph,
        "pause.c": pause_source() if is_paused else "",
        "REPORT.md": _report(witness, fault, findings, verified, **words),
    }
    try:
        with tempfile.TemporaryDirectory(dir=out / _CLAIM) as scratch:
            stage = Path(scratch)
            _models(witness).write(stage / "models")
            for name in filter(texts.get, texts):
                (stage / name).write_text(texts[name], "utf-8", errors="replace")
            shutil.rmtree(out / "models", ignore_errors=True)
            for entry in list(stage.iterdir()):
                entry.replace(out / entry.name)
    except OSError as error:
        raise _cannot_write(out, error) from None


def verify(
    out: Path, witness: Witness, release: Version, typed: Version | None, pause: bool = False
) -> Verification:
    """Do as the report tells its reader to."""
    name, args = release.named_like(typed), () if witness.hazard else _KEEP_SERVING

    def shown(text: str) -> str:
        return witness.stand_ins.aliases.shown(scrub(text))

    try:
        with start_triton(out / "models", release, device="cpu", args=args, pause=pause) as server:
            command = [sys.executable, str(out.absolute() / "client.py"), server.url]
            done = subprocess.run(
                command, capture_output=True, text=True, timeout=_CLIENT_SECONDS, check=False
            )
            log = server.log()
            printed = done.stdout.replace(server.url, "localhost:8001").strip()
    except (StartFailed, subprocess.TimeoutExpired) as error:
        return Verification(release, name, 2, shown(str(error)))
    if "Traceback" in done.stderr:  # which also ends with status 1
        return Verification(release, name, 2, shown(done.stderr.strip().splitlines()[-1]))
    return Verification(
        release, name, done.returncode, shown(printed), _telling_lines(log, witness), server.is_paused
    )


def _telling_lines(log: str, witness: Witness) -> str:
    if not witness.hazard:
        return scrub(witness.trial.example or "")
    trace = re.search(r"^Signal \(\d+\) received.*(\n *\d+# .*){0,12}", log, re.MULTILINE)
    return scrub(re.sub(r" in /.*/", " in ", trace[0])) if trace else ""


def _models(witness: Witness) -> Models:
    """The shortest code that shows the fault, in place of the stand-in that checks every value."""
    stand_ins, load = witness.stand_ins, witness.hazard.load if witness.hazard else None
    models = {}
    for name, config in stand_ins.configs.items():
        file, content = ".keep", ""
        if spec := stand_ins.specs.get(name):
            file = "model.py"
            content = _TEMPLATES.get_template("model.py.jinja").render(
                **{key: spec[key] for key in ("inputs", "batches", "decoupled")},
                responses=responses_of(spec, load.questions[0].send if load else ()),
                held_seconds=round(load.held_seconds, 2) if load and spec["number"] in load.held else 0,
                outputs={
                    key: [dtype, list(map(abs, dims))] for key, (dtype, dims) in spec["outputs"].items()
                },
                is_racer=bool(load and load.together and spec["number"] in load.together[0]),
                is_uneven=bool(load and load.uneven and not spec["decoupled"]),
            )
        files = {f"{version}/{file}": content.encode() for version in stand_ins.versions.get(name, (1,))}
        models[safe_name(name)] = Model(text_with(config, safe_name), files)
    return Models(models)


def _client(witness: Witness, fault: str) -> str:
    stand_ins, template = witness.stand_ins, _TEMPLATES.get_template("client.py.jinja")
    model = safe_name(stand_ins.name)
    if witness.hazard is None:
        return template.render(kind="refusal", model=model, is_race=False)
    load = witness.hazard.load
    question = load.questions[0]
    responses = len(build(stand_ins, stand_ins.name, question, 0)[1])
    each = max(spec["responses"] for spec in stand_ins.specs.values())
    kind, tries = "unary", 1500 if witness.hazard.is_race else 10
    if stand_ins.is_streamed:
        kind = "stream"
    elif fault == "crash":
        kind, tries = "crash", 200
    elif load.held:
        kind, tries = "crowd", load.total
    return template.render(
        kind=kind,
        model=model,
        inputs=input_shapes(stand_ins, question),
        outputs=question.outputs,
        signature=load.signature,
        refusal=load.refusal,
        tries=tries,
        sequence=stand_ins.has_sequences,
        responses=responses,
        order=[number % each for number in range(responses)],
        is_ordered=load.uneven,
        is_silent=load.may_be_silent or load.may_hang,
        is_race=witness.hazard.is_race,
    )


def _findings(witness: Witness) -> list[Finding]:
    if witness.hazard:
        return [witness.hazard.finding]
    stand_ins = witness.stand_ins
    return check_configs(stand_ins.configs.values()).errors or check_stand_ins(stand_ins, None).errors


def _graph(witness: Witness, findings: list[Finding]) -> str:
    from triton_casebook.graphs.drawing import (
        draw_ensemble,
    )  # slow to import, and `rehearse` needs none of it

    stand_ins = witness.stand_ins
    own = [finding for finding in findings if finding.model == stand_ins.name]
    try:
        picture = draw_ensemble(
            stand_ins.top,
            guilty_tensors=[name for finding in own for name in finding.tensors],
            guilty_steps=[index for finding in own for index in finding.steps],
        )
    except CasebookError:  # it has no step, or too many to draw
        return ""
    text = io.StringIO()
    picture.figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()


def _wiring(witness: Witness) -> str:
    lines = []
    for name, config in witness.stand_ins.configs.items():
        flow = Flow.of(config)
        if flow.steps:
            lines.append(f"{name}: inputs {', '.join(flow.inputs)}; outputs {', '.join(flow.outputs)}")
        for step in flow.steps:
            lines.append(
                f"  {', '.join(step.reads.values())} -> {step.model} -> {', '.join(step.writes.values())}"
            )
    aliases = witness.stand_ins.aliases.names
    lines += [f"in models/, '{name}' has the safe name {alias}" for alias, name in aliases.items()]
    if witness.hazard:
        lines.append(f"the request: {witness.hazard.load.questions[0]}")
    return "\n".join(lines)


def _report(
    witness: Witness, fault: str, findings: list[Finding], verified: Sequence[Verification], **words: object
) -> str:
    title, expected, known = _WORDS.get(fault, _REFUSED)
    seen = next((each for each in verified if each.status == 1), None)
    rows = [
        {"release": each.release, "result": each.result} for each in sorted(verified, key=lambda v: v.release)
    ]
    made, own = provenance(), installed()
    releases = {each.release for each in verified} or {parse_version(witness.trial.server["version"])}
    has_own = bool(own and own.release in releases)
    return _TEMPLATES.get_template("REPORT.md.jinja").render(
        title=title,
        flags="" if witness.hazard else " " + " ".join(_KEEP_SERVING),
        steering=bool(witness.hazard and witness.hazard.steering),
        expected=expected,
        error=plain_lines(seen.printed if seen else witness.trial.example or ""),
        log=plain_lines(seen.log if seen else ""),
        wiring=plain_lines(_wiring(witness)),
        cause=plain_lines("\n".join(textwrap.fill(finding.message, 110) for finding in findings[:3])),
        releases=rows or [{"release": witness.trial.server["version"], "result": "not verified yet"}],
        known=KNOWN_FAULTS[known] if known else None,
        own=own.release if own and has_own else None,
        has_wheels=len(releases) > has_own,
        hardware=describe(made),
        software=describe_software(made),
        **words,
    )
