"""A rehearsal's trials as plans for the engine: what each sends, and what counts as its fault."""

import contextlib
import dataclasses
import re
from collections.abc import Sequence
from functools import partial

import pandas as pd

from triton_casebook.configs.findings import Finding, listed
from triton_casebook.engine.case import Plan
from triton_casebook.engine.substitutes import safe_name
from triton_casebook.ensembles.race.workload import race_facts, widening
from triton_casebook.rehearse.hazards import Hazard
from triton_casebook.rehearse.judging import judge_answers
from triton_casebook.rehearse.loads import PAUSE_SECONDS, Load, send
from triton_casebook.rehearse.releases import can_show
from triton_casebook.rehearse.stand_ins import StandIns
from triton_casebook.runs import Evidence
from triton_casebook.runs.checkers import (
    DID_NOT_START,
    DIED,
    could_have_raced,
    has_faults,
    with_doubt,
    with_faults,
)
from triton_casebook.runs.trial import ERROR, FAULT, OK
from triton_casebook.servers import Triton
from triton_casebook.versions import Version, parse_version

CRASH = "the server crashed"
_RACE_ROUNDS = 5
# What Triton says of a config that it will not take, as opposed to a model's process that failed to start.
_REFUSAL = re.compile(
    r"^(?:E\d{4} |\|.*UNAVAILABLE: ).*?"
    r"((?:Poll failed for model directory|Invalid argument: |failed to poll model"
    r"|failed to load model '.*': at least one version).*)",
    re.MULTILINE,
)


def load_plan(stand_ins: StandIns, name: str, role: str, load: Load, doubt: str | None = None) -> Plan:
    """``doubt`` says why right answers would not clear the reader's model."""

    def checker(evidence: Evidence, log: str) -> Evidence:
        return with_doubt(judge_answers(load, evidence, log), doubt)

    workload = partial(send, stand_ins=stand_ins, model=safe_name(stand_ins.name), load=load)
    return Plan(name, role, workload, checker, is_known=False)


def fault_plan(stand_ins: StandIns, hazard: Hazard, typed: Version | None = None) -> Plan:
    """Releases are named as ``typed`` was."""
    model, is_race = safe_name(stand_ins.name), hazard.is_race
    workload = partial(_provoke, stand_ins=stand_ins, model=model, hazard=hazard, is_fixed=False)
    checker = partial(_judge, hazard, typed)
    pause = is_race * PAUSE_SECONDS
    return Plan(hazard.name, "fault", workload, checker, is_known=False, is_race=is_race, pause=pause)


def fix_plan(stand_ins: StandIns, hazard: Hazard, model: str, cost: str) -> Plan:
    """The same load, sent to ``model``. It must answer as the original would, however long that takes."""
    patient = dataclasses.replace(hazard.load, may_be_silent=False, may_hang=False)
    hazard, is_race = dataclasses.replace(hazard, load=patient), hazard.is_race
    workload = partial(_provoke, stand_ins=stand_ins, model=model, hazard=hazard, is_fixed=True)
    name, checker = f"{hazard.name}, fixed", partial(_judge, hazard, None)
    pause = is_race * PAUSE_SECONDS
    return Plan(name, "fix", workload, checker, is_known=False, is_race=is_race, pause=pause, cost=cost)


def refusal_plan(name: str, findings: Sequence[Finding], typed: Version | None = None) -> Plan:
    """The fault is a start that fails over a config. With no ``findings``, that is not expected."""

    def has_loaded(server: Triton) -> Evidence:
        history = pd.DataFrame({"outcome": [OK], "detail": [""]})
        return Evidence(history, "starts", {"release": server.release.named_like(typed)})

    def checker(evidence: Evidence, log: str) -> Evidence:
        if evidence.failure or not findings:
            return _refused(evidence, log)
        codes = listed(dict.fromkeys(finding.code for finding in findings))
        return with_doubt(
            evidence, f"Triton {evidence.facts['release']} loaded it although check reports {codes}"
        )

    return Plan(name, "fault" if findings else "fix", has_loaded, checker, is_known=False)


def _provoke(server: Triton, stand_ins: StandIns, model: str, hazard: Hazard, is_fixed: bool) -> Evidence:
    should_show = not is_fixed and can_show(server.release, hazard.finding)
    load, steering, pauses = hazard.load, hazard.steering, server.pauses()
    if hazard.paused_load and server.is_paused:
        load, steering = hazard.paused_load, f"{steering}, and the scheduler pauses after each step"
    elif hazard.is_race:
        steering += ", and the verbose log is on"
    if hazard.is_race and should_show:  # it stops at enough faults
        load = dataclasses.replace(load, total=_RACE_ROUNDS * load.total, seconds=_RACE_ROUNDS * load.seconds)
    with widening(server) if hazard.is_race else contextlib.nullcontext():
        evidence = send(server, stand_ins, model, load)
    evidence.facts |= {"code": hazard.code, "ensemble": stand_ins.aliases.shown(model), "steering": steering}
    evidence.facts |= {"should_show": should_show, "release": server.release.short}
    evidence.facts |= race_facts(server, evidence.history, pauses) if hazard.is_race else {}
    return evidence


def _judge(hazard: Hazard, typed: Version | None, evidence: Evidence, log: str) -> Evidence:
    evidence = judge_answers(hazard.load, evidence, log)
    if hazard.may_end_the_server:
        evidence = _crash(evidence, log)
    if hazard.is_race:
        evidence = could_have_raced(evidence, log)
    if evidence.facts.get("should_show") and not has_faults(evidence):
        release = parse_version(evidence.facts["release"]).named_like(typed)
        doubt = f"check reports {hazard.code}, but this load on Triton {release} did not show it"
        return with_doubt(evidence, doubt)
    return evidence


def _crash(evidence: Evidence, log: str) -> Evidence:
    """A step that fails at once, with another beside it, can end the server. Its log then names a signal."""
    signal = re.search(r"Signal \(\d+\) received|Segmentation fault|double free|corrupted|Aborted", log)
    if evidence.failure != DIED or not signal:
        return evidence
    lost = ~evidence.history["outcome"].isin([OK, FAULT])
    crashed = with_faults(evidence, lost, "crash", f"{CRASH}: {signal[0]}")
    return dataclasses.replace(crashed, failure=None, facts={**evidence.facts, "crashed": signal[0]})


def _refused(evidence: Evidence, log: str) -> Evidence:
    if evidence.failure != DID_NOT_START:
        return evidence
    said = _REFUSAL.search(log)
    if said is None:
        return evidence
    refused = with_faults(evidence, evidence.history["outcome"] == ERROR, "refused", said[1].rstrip('"| '))
    return dataclasses.replace(refused, failure=None)
