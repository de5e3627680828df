"""``probe``: read a server's configs and counters, and on request send one model a bounded load."""

import contextlib
import dataclasses
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from triton_casebook.checking.checker import check_configs
from triton_casebook.checking.registry import Rule, Topic, rules_in
from triton_casebook.configs.findings import SEVERITIES, Finding
from triton_casebook.engine.session import Session
from triton_casebook.errors import CasebookError
from triton_casebook.privacy import scrub, shareable_config
from triton_casebook.probe import serving
from triton_casebook.probe.counters import metrics_endpoint
from triton_casebook.probe.direct import send_directly
from triton_casebook.probe.echoes import Echoes
from triton_casebook.probe.findings import AFTERWARDS, stated
from triton_casebook.probe.gaps import gaps
from triton_casebook.probe.inputs import samples
from triton_casebook.probe.loads import Loads
from triton_casebook.probe.result import ProbeResult
from triton_casebook.probe.rules import answers, counters, loading, processes, trials, waiting
from triton_casebook.probe.sending import own_case, require_sendable, send_first, send_rest
from triton_casebook.probe.survey import survey
from triton_casebook.probe.traffic import Watch, watch_counters
from triton_casebook.runs.examination import Examination, is_broken
from triton_casebook.runs.trial import UNFINISHED
from triton_casebook.servers import Triton, attach
from triton_casebook.servers.remote import named_url
from triton_casebook.servers.triton import config_text
from triton_casebook.versions import beyond_what_ran
from triton_casebook.view.conclusion import Question

_LONGEST_WATCH = 600
_WHOLE_SERVER = "the server"
_LONGEST_HEADLINE = 160


def probe(
    url: str | None = None,
    model: str | None = None,
    *,
    serve: str | Path | None = None,
    load: bool = False,
    headers: Mapping[str, str] | None = None,
    ca_cert: str | None = None,
    metrics_url: str | None = None,
    watch: float | None = None,
    direct_url: str | None = None,
    **bounds: Any,
) -> ProbeResult:
    """Examine ``model``, or else every model, on the server at ``url``, by default ``TRITON_URL``.

    With ``serve``, the server is one that is started here on that repository, and stopped afterwards.
    Without ``load`` it only reads. ``metrics_url``, by default ``TRITON_METRICS_URL``, shows pending
    requests, which are watched for as long as they need, or for ``watch`` seconds. ``bounds`` shape the
    load: ``input_data``, ``counter``, ``requests``, ``concurrency``, ``seconds``, ``max_bytes``,
    ``timeout``, ``sequences`` and ``pause``. Where ``url`` is a proxy's, ``direct_url`` is the server's own,
    and a part of the load goes there too, to show what the proxy changes.
    """
    if serve is not None and (url or metrics_url or ca_cert or direct_url):
        raise CasebookError("--serve starts a server of its own. Give it no URL or certificate.")
    if serve is not None and load and model is None:
        model = serving.outermost(serve)
    metrics_url = metrics_url or os.environ.get("TRITON_METRICS_URL")
    if load and model is None:
        raise CasebookError(
            "A load goes to one model, and a whole server is only read. Name it with --model."
        )
    if direct_url and not load:
        raise CasebookError("--direct-url compares a load through the proxy with one past it. Add --load.")
    if watch is not None and not (metrics_url or serve):
        raise CasebookError("--watch samples the metrics. Add --metrics-url http://HOST:8002/metrics.")
    if watch is not None and not 1 <= watch <= _LONGEST_WATCH:
        raise CasebookError(f"watch must be from 1 to {_LONGEST_WATCH} seconds, not {watch}.")
    loads = Loads(model or "", **bounds)
    with contextlib.ExitStack() as stack:
        own = None if serve is None else stack.enter_context(serving.started(serve, model))
        if own:
            stack.enter_context(serving.without_remote_settings())
            url, metrics_url = own.url, own.metrics_url
            loads = serving.with_sequences(loads, own) if load else loads
        echoes = Echoes()
        target: dict[str, Any] = {"url": named_url(url), "headers": headers, "ca_cert": ca_cert}
        case = own_case(loads, echoes=echoes)
        session = stack.enter_context(
            Session(case, upload=False, device="auto", record=Examination, **target)
        )
        direct = (
            stack.enter_context(attach(direct_url, headers=headers, upload=False)) if direct_url else None
        )
        examiner = _Examiner(session, model, metrics_url, watch)
        if load:
            examiner.send(loads, echoes, direct)
        examiner.sample_processes(direct)
        return examiner.finish(serving.notes(own, echoes) if own else ())


class _Examiner:
    """Making one reads the server, before any load of ours has moved its counters."""

    def __init__(
        self, session: Session, model: str | None, metrics_url: str | None, seconds: float | None
    ) -> None:
        self._session, self._model, self._seconds = session, model, seconds
        self._server = session.server()
        self._release = self._server.release
        self._metrics = metrics_endpoint(metrics_url, self._server.endpoint) if metrics_url else None
        self._found = survey(self._server, model)
        self._checked = check_configs(self._found.configs.values(), triton=self._release)
        self._unsampled = ""
        self._live: dict[tuple[str, str], list[Finding]] = {}
        for name, reason in (dict.fromkeys(self._found.unready) | self._found.failed).items():
            self._apply(loading.model_not_ready, name, reason, self._release)
        self._apply(loading.server_not_ready, _WHOLE_SERVER, self._found)
        self._watched = self._read_counters(_rules(counters.COUNTERS))

    def _apply(self, rule: Rule, model: str, *evidence: Any) -> None:
        """What a rule finds later replaces what it found before."""
        if findings := stated(rule, rule.detect(*evidence), model, self._release):
            self._live[rule.code, model] = findings

    def _read_counters(self, rules: Iterable[Rule], with_metrics: bool = True) -> Watch:
        watched = watch_counters(
            self._server, self._found.configs, self._metrics if with_metrics else None, self._seconds
        )
        for rule in rules:
            for name, traffic in watched.models.items():
                self._apply(rule, name, traffic, watched.models, self._release)
        return watched

    def send(self, loads: Loads, echoes: Echoes, direct: Triton | None) -> None:
        configs = self._found.configs
        require_sendable(configs, self._checked, loads)
        if loads.input_data:
            echoes.learn(samples(configs[loads.model], loads.input_data), configs.values())
        groups = [group for config in configs.values() for group in config.instance_group]
        self._server.device = "a GPU" if any(group.kind == group.KIND_GPU for group in groups) else "CPU"
        self._store()

        usual = self._watched.models[loads.model].latest
        first = send_first(self._session, loads, usual.mean_queue + usual.mean_compute or None)
        if not first.failure:
            # So far one stream or sequence ran at a time, so a queue between steps is not of our making.
            rules = [waiting.step_backlog, waiting.sequence_slots_held, waiting.requests_stuck]
            self._read_counters(rules, with_metrics=(first.history["outcome"] == UNFINISHED).any())
        send_rest(self._session, loads, first, list(configs.values()))
        if direct:
            send_directly(self._session, direct)

        sent = self._session.result.trials
        if not any(map(is_broken, sent)):
            self._read_counters([counters.extra_join_runs], with_metrics=False)
        for rule in [*_rules(answers.COMPARED), *_rules(trials.TRIALS)]:
            self._apply(
                rule, loads.model, trials.Loaded(sent, loads, configs, self._release, self._checked.findings)
            )

    def sample_processes(self, direct: Triton | None) -> None:
        """The stacks of a server on this machine, unless a load has just had all its answers."""
        from triton_casebook.stacks import stacks_at_port

        sent, endpoint = self._session.result.trials, (direct or self._server).endpoint
        if not endpoint.is_local or (
            sent and not any(trial.problem or trial.name == AFTERWARDS for trial in sent)
        ):
            return
        try:
            seen = stacks_at_port(
                int(endpoint.address.rpartition(":")[2]), self._found.configs, self._seconds
            )
        except CasebookError as error:
            self._unsampled = f"the models' stacks: {error}"
            return
        if seen and seen.unread:
            self._unsampled = (
                f"the stacks of some models: {seen.unread[0].why}. See `triton-casebook stacks`."
            )
        for rule in _rules(processes.PROCESSES) if seen else ():
            for name in self._found.configs:
                self._apply(rule, name, name, seen)

    def _live_findings(self) -> list[Finding]:
        """A hang leads."""
        live = [finding for findings in self._live.values() for finding in findings]
        hangs = (trials.model_hung.code, processes.stuck_line.code, waiting.requests_stuck.code)
        return sorted(live, key=lambda each: (*hangs, each.code).index(each.code))

    def _findings(self) -> list[Finding]:
        """Worst first. Within a severity, what was seen precedes what a config allows."""
        found = [*self._live_findings(), *self._checked.findings]
        ranked = sorted(found, key=lambda each: SEVERITIES.index(each.severity))
        return [dataclasses.replace(each, message=scrub(each.message)) for each in ranked]

    def _questions(self) -> list[Question]:
        run = self._session.result
        stating = [each for each in self._live_findings() if each.code != trials.load_inconclusive.code]
        asked = [_question(each) for each in stating if each.severity != "info"]
        asked += self._checked.questions
        asked += gaps(self._found, self._watched, run.trials, self._release, self._metrics is not None)
        asked += [Question("a stuck line", "not-seen", self._unsampled)] if self._unsampled else []
        return [dataclasses.replace(each, says=scrub(each.says)) for each in asked]

    def _store(self) -> None:
        run, server = self._session.result, self._server
        run.subject = self._model or ""
        run.provenance["server"] = {"name": server.name, "version": server.version}
        run.findings = [finding.to_json() for finding in self._findings()]
        run.questions, run.counters = self._questions(), self._watched.to_json()
        run.notes = list(filter(None, [beyond_what_ran(self._release)]))
        for name, config in self._found.configs.items():
            run.files[f"configs/{name}.pbtxt"] = shareable_config(config_text(config), self._found.configs)
        self._session.save()

    def finish(self, notes: Iterable[str] = ()) -> ProbeResult:
        self._store()
        run = self._session.result
        run.notes += notes
        checked = dataclasses.replace(self._checked, findings=self._findings())
        return ProbeResult(self._model, run.provenance["server"], checked, run)


def _question(finding: Finding) -> Question:
    """What a load met is a fault that was seen. What counters suggest is one only if it is an error."""
    is_seen = finding.severity == "error" or any(rule.code == finding.code for rule in _rules(trials.TRIALS))
    first_sentence = re.split(r"(?<=\.) (?=[A-Z])", finding.message)[0][:_LONGEST_HEADLINE]
    where = "" if finding.model == _WHOLE_SERVER else f" in '{finding.model}'"
    says = f"{finding.code}{where}. {first_sentence}"
    return Question(finding.code, "fault" if is_seen else "suspected", says)


def _rules(topic: Topic) -> list[Rule]:
    return [rule for rule in rules_in("triton_casebook.probe.rules").values() if rule.topic == topic]
