"""Run a case's trials on live servers, and keep the stored run up to date."""

import dataclasses
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import pandas as pd

from triton_casebook.engine.case import Case, Plan, ServerSettings
from triton_casebook.engine.pool import ServerPool, Target
from triton_casebook.engine.substitutes import Aliases, SubstituteCase
from triton_casebook.errors import CasebookError, NotRunnable, StartFailed
from triton_casebook.privacy import scrub
from triton_casebook.runs import Evidence, Run, Trial
from triton_casebook.runs.checkers import DID_NOT_START, DIED
from triton_casebook.runs.provenance import describe, describe_software, provenance
from triton_casebook.runs.record import Record
from triton_casebook.runs.run import PARTS
from triton_casebook.runs.store import RunWriter
from triton_casebook.runs.trial import ERROR, NO_DEVICE
from triton_casebook.runs.watch import listening
from triton_casebook.servers import Models, Server
from triton_casebook.versions import CURES, KNOWN_FAULTS, RELEASE_CHANGES, parse_version
from triton_casebook.view.cards import Card, ShownAsCard, Table
from triton_casebook.view.conclusion import Question, conclude

_LOG_CHARACTERS = 200_000
_STORING = "storing the run"


class Session(ShownAsCard):
    """One case on one server under test: ``triton``, else a URL, else the installed or a faulty one."""

    def __init__(
        self,
        case: Case,
        *,
        triton: str | None = None,
        url: str | None = None,
        upload: bool | None = None,
        device: str | None = None,
        headers: Mapping[str, str] | None = None,
        ca_cert: str | None = None,
        only: Sequence[str] | None = None,
        record: type[Record] = Run,
    ) -> None:
        """``only`` names the trials that will run, so that servers start with no other model."""
        self.case = case
        self.models: Models = self.case.models()
        self._pool = ServerPool(case, Target(triton, url, upload, device, headers, ca_cert))
        self._aliases = Aliases()
        if isinstance(case, SubstituteCase):
            self.models, self._aliases = case.models_on(parse_version(self.version)), case.aliases
        self.case = dataclasses.replace(self.case, plans=[self._placed(plan) for plan in self.case.plans])
        self._plans = self.case.plans if only is None else [self.case.plan(name) for name in only]
        self.result: Any = record(case.name, provenance(), timings={"server_start": 0.0, "workload": 0.0})
        self._writer = RunWriter(self.result, has_our_configs=bool(case.notebook))
        self._was_saved = False
        self._unstored: set[Server] = set()
        """Servers that only ``explore`` has used."""

    def _placed(self, plan: Plan) -> Plan:
        new_enough = (
            plan.or_newer and plan.version and parse_version(self.version) >= parse_version(plan.version)
        )
        return dataclasses.replace(plan, version=None) if new_enough else plan

    @property
    def is_attached(self) -> bool:
        return self._pool.attached is not None

    @property
    def version(self) -> str:
        """The version under test."""
        return self._pool.version

    def expects(self, fault: str) -> bool:
        """Whether the version under test has this entry of ``KNOWN_FAULTS``."""
        return KNOWN_FAULTS[fault].affects(self.version)

    def server(self, *models: str, version: str | None = None, pause: bool | float = False) -> Any:
        """The running server under test, with at least these models; or one of another ``version``."""
        return self._shared_server(models or self._plans[0].models, ServerSettings(version, pause=pause))

    def _shared_server(self, needed: Sequence[str], settings: ServerSettings) -> Server:
        """Trials with the same settings share one server, which is started with the models of them all."""
        sharing = [plan for plan in self._plans if not (plan.own_server or self._lacks(plan))]
        alike = [plan.models for plan in sharing if plan.settings == settings]
        others = [name for models in alike for name in models or self.models if name in self.models]
        return self._pool.get(self.models.only(*needed or self.models, *others), needed, settings)

    def _lacks(self, plan: Plan) -> bool:
        return bool(plan.needs and not RELEASE_CHANGES[plan.needs].holds_in(plan.version or self.version))

    def _server_for(self, plan: Plan) -> Server:
        if plan.needs and self._lacks(plan):
            raise NotRunnable(f"it needs Triton {RELEASE_CHANGES[plan.needs].first_in.short} or later")
        if plan.own_server:
            return self._pool.start(self.models.only(*plan.models or self.models), plan.settings)
        return self._shared_server(plan.models, plan.settings)

    def run(self, name: str, *, version: str | None = None, **parameters: Any) -> Trial:
        """Run the named trial, on another ``version`` if given, and store it. A second run replaces it."""
        plan = self.case.plan(name)
        plan = dataclasses.replace(plan, version=version or plan.version)
        trial = self._run(plan, parameters, self._record)
        self._record(trial)
        return trial

    def skip(self, name: str, reason: str) -> None:
        """Store the named trial as not run."""
        self._record(Trial(name, self.case.plan(name).role, not_run=reason))

    def explore(
        self,
        name: str,
        *,
        label: str | None = None,
        expected: bool | None = None,
        version: str | None = None,
        args: Sequence[str] | None = None,
        shm_bytes: int | None = None,
        models: Models | None = None,
        **parameters: Any,
    ) -> Trial:
        """Run the named trial with other parameters, settings or models, and leave the stored run alone.

        A plan's name and its claim are about its own values. With others, the trial is named ``label``, or
        else by what was changed, and only ``expected`` says whether it should show the fault.
        """
        plan = self.case.plan(name)
        settings = {
            "version": plan.version and version,
            "args": args,
            "shm_bytes": shm_bytes,
            "models": None if models is None else "edited",
        }
        changed = {key: value for key, value in settings.items() if value is not None} | parameters
        if changed or expected is not None:
            name = ", ".join(f"{key} = {value}" for key, value in changed.items()) or name
            healthy = "fix" if plan.role == "fix" else "control"
            role = healthy if expected is False else "fault"
            is_known = expected is not None
            plan = dataclasses.replace(plan, role=role, is_known=is_known, fault=None, cure=None, cost="")
        # A parameter may name another of the case's models, which the server must then have.
        named = [value for value in parameters.values() if isinstance(value, str) and value in self.models]
        plan = dataclasses.replace(
            plan,
            name=label or name,
            models=[*plan.models, *named] if plan.models else (),
            version=version or plan.version,
            args=plan.args if args is None else args,
            shm_bytes=shm_bytes or plan.shm_bytes,
        )
        own_models, own_files, earlier = self.models, dict(self.result.files), len(self._pool.used)
        self.models = own_models if models is None else models
        try:
            return self._run(plan, parameters, lambda trial: None)
        finally:
            self.models, self.result.files = own_models, own_files
            self._unstored.update(self._pool.used[earlier:])

    def _run(self, plan: Plan, parameters: dict[str, Any], checkpoint: Callable[[Trial], None]) -> Trial:
        trial = Trial(
            plan.name, plan.role, cost=plan.cost, is_race=plan.is_race, expected=self._expected(plan)
        )
        if plan.cure:
            trial.cost = plan.cost or f"{CURES[plan.cure].cost[0].upper()}{CURES[plan.cure].cost[1:]}."
        try:
            server = self._server_for(plan)
        except NotRunnable as reason:
            return dataclasses.replace(trial, expected=None, not_run=str(reason))
        except StartFailed as error:
            return self._judge_start(plan, trial, error)
        except CasebookError as error:
            if not (plan.needs and self.is_attached):  # an export for any release leaves such a model out
                raise
            return dataclasses.replace(trial, expected=None, not_run=str(error))
        try:
            return self._run_on(server, plan, trial, parameters, checkpoint)
        finally:
            if plan.own_server:
                server.stop()

    def _expected(self, plan: Plan) -> bool | None:
        """Whether the trial should show the fault on its release."""
        if not plan.is_known:
            return None
        if plan.role != "fault" and not plan.cure:
            return False
        release = plan.version or self.version
        if plan.cure:
            return CURES[plan.cure].status(parse_version(release)) != "holds"
        return not plan.fault or KNOWN_FAULTS[plan.fault].affects(release)

    def _judge_start(self, plan: Plan, trial: Trial, error: StartFailed) -> Trial:
        """The trial, if a failed start is the plan's fault. Otherwise ``error`` is raised."""
        history = pd.DataFrame({"outcome": [ERROR], "detail": [str(error)]})
        evidence = self._judged(plan, Evidence(history, unit="starts", failure=DID_NOT_START), error.log)
        error.args, error.log = (self._aliases.shown(str(error)),), self._aliases.shown(error.log)
        if evidence.failure:
            raise error
        version = str(parse_version(plan.version or self.version))
        trial.server = {"name": self.case.product.lower(), "version": version, "device": NO_DEVICE}
        self.result.files[f"logs/start-of-{plan.name}.log"] = error.log[-_LOG_CHARACTERS:]
        return dataclasses.replace(trial, **vars(evidence))

    def _judged(self, plan: Plan, evidence: Evidence, log: str) -> Evidence:
        return self._aliases.in_evidence(judged(plan, evidence, log))

    def _run_on(
        self,
        server: Server,
        plan: Plan,
        trial: Trial,
        parameters: dict[str, Any],
        checkpoint: Callable[[Trial], None],
    ) -> Trial:
        self._unstored.discard(server)
        trial.server = {"name": server.name, "version": server.version, "device": server.device}
        logged_before, began = len(server.log()), time.monotonic()

        def keep(history: pd.DataFrame) -> None:
            trial.history = history
            so_far = self._judged(plan, Evidence(history, failure="it was interrupted"), "")
            checkpoint(dataclasses.replace(trial, **vars(so_far), seconds=time.monotonic() - began))

        try:
            with listening(plan.name, keep):
                evidence = plan.workload(server, **parameters)
        except NotRunnable as reason:
            return dataclasses.replace(trial, not_run=str(reason))
        except CasebookError as error:
            evidence = Evidence(trial.history, failure=scrub(str(error)))
        seconds = round(time.monotonic() - began, 3)
        self.result.timings["workload"] += seconds
        if not server.is_alive():
            evidence.failure = DIED
            if server.process:
                server.stop()
        evidence = self._judged(plan, evidence, server.log()[logged_before:])
        notes = [*server.notes, *evidence.facts.get("notes", ())]
        trial = dataclasses.replace(trial, **vars(evidence), seconds=seconds, notes=notes)
        if plan.is_race and trial.expected and not (trial.faults or trial.doubt):
            advice = (
                "That server may have no core to spare"
                if self.is_attached
                else "Run it again on a quiet machine"
            )
            trial.doubt = f"this release has the race, but it did not happen. {advice}"
        return trial

    def _record(self, trial: Trial) -> None:
        trials = {each.name: each for each in self.result.trials} | {trial.name: trial}
        self.result.trials = list(trials.values())
        self.save()

    def save(self, is_whole: bool = False) -> None:
        """Store the run as it stands. If that fails, the result says so, and the trials go on."""
        for number, server in enumerate(self._pool.used, 1):
            if server in self._unstored:
                continue
            configs = self._aliases.in_configs(server.config_texts())
            self.result.files |= {f"configs/{name}": text for name, text in configs.items()}
            if log := self._aliases.shown(server.log()):
                self.result.files[f"logs/{number}-{server.name}-{server.version.replace('.', '_')}.log"] = (
                    log[-_LOG_CHARACTERS:]
                )
        self.result.timings["server_start"] = round(sum(each.start_seconds for each in self._pool.used), 3)
        self._was_saved = True
        self.result.questions = [each for each in self.result.questions if each.about != _STORING]
        try:
            self._writer.save(is_whole)
        except CasebookError as error:
            self.result.questions.append(Question(_STORING, "failed", str(error)))

    def summary(self) -> Table:
        """Before and after, with what each fix costs."""
        trials = sorted((t for t in self.result.trials if t.role != "control"), key=lambda t: t.role == "fix")
        rows = [[PARTS[t.role], t.name, t.server_label, t.finding, t.cost] for t in trials]
        return Table(["", "Trial", "Server", "Result", "Cost"], rows)

    def close(self) -> Card:
        """Stop the servers, unload what was uploaded, store the run, and show that nothing is left."""
        return self._close(is_whole=True)

    def _close(self, is_whole: bool) -> Card:
        self._pool.close()
        if self.result.trials or self._was_saved:
            self.save(is_whole)
        processes = [server.process for server in self._pool.used if server.process]
        running = sum(process.is_alive() for process in processes)
        files = sum(len(process.workspace.shm_files()) for process in processes)
        lines = [
            f"Started {len(processes)} server(s): {running} still running, {files} shared-memory files left."
        ]
        if self.result.folder:
            lines.append(f"The run was stored as {Path(*self.result.folder.parts[-2:])}.")
        left = Question("leftovers", "fault" if running or files else "clear", "Not clean")
        unstored = [each for each in self.result.questions if each.about == _STORING]
        conclusion = conclude("", [left, *unstored], "Cleaned up")
        return Card(conclusion.headline, conclusion.tone, lines)

    def card(self) -> Card:
        origin = "the attached server" if self.is_attached else "started here on first use"
        lines = [describe(self.result.provenance), describe_software(self.result.provenance)]
        for fault in dict.fromkeys(plan.fault for plan in self.case.plans if plan.fault):
            should = "should show it" if self.expects(fault) else "should not show it"
            lines.append(f"{KNOWN_FAULTS[fault].title}: this version {should}.")
        return Card(f"{self.case.name} on {self.case.product} {self.version}, {origin}", lines=lines)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self._close(is_whole=kind is None)


def judged(plan: Plan, evidence: Evidence, log: str) -> Evidence:
    try:
        return plan.checker(evidence, log)
    except Exception as error:  # a checker that cannot read the evidence has cleared nothing
        failure = evidence.failure or f"its checker failed with {type(error).__name__}: {error}"
        return dataclasses.replace(evidence, failure=failure)
