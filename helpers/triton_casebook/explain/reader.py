"""From a text to its diagnoses: count its errors, find their roots, add the advice."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from triton_casebook.explain.entry import BROAD, NOISE
from triton_casebook.explain.hints import hints
from triton_casebook.explain.near import Values
from triton_casebook.explain.results import Diagnosis, Explanation, Lead
from triton_casebook.explain.roots import roots, unexplained
from triton_casebook.explain.source import Source
from triton_casebook.explain.tally import MOST_DIAGNOSES, SHORT_TEXT, Account, Tally
from triton_casebook.versions import Version, beyond_what_ran, parse_version

if TYPE_CHECKING:
    from triton_casebook.explain.repository import ConfigEvidence

_MEND_WARMUP = (
    "no client sent this: it happened while the model loaded. Make the sample in model_warmup match the "
    "model's inputs; if there is none, make the config's tensors match the model's file."
)


def explain(
    source: Source, *, repo: str | os.PathLike[str] | None = None, triton: str | Version | None = None
) -> Explanation:
    """Diagnose an error or a log, given as text, bytes, a ``Path``, an open file or any iterable of lines.

    For a fault that is told in words, with no message, it gives leads.

    It is read as a stream, in constant memory, and may be compressed. With ``repo``, a model repository,
    each diagnosis points to its config line. Advice is for the release ``triton``, or else for the one that
    the log states.
    """
    given = None if triton is None else parse_version(triton)
    account = Account(source)
    release = given or account.release
    repository = None
    if repo is not None:
        from triton_casebook.explain.repository import ConfigEvidence  # it imports all of check

        repository = ConfigEvidence(repo, release)

    found = roots(account.tallies.values())
    unknown, beside = unexplained(account.unknown.lines.values(), found)
    noise = [tally for tally in found if _is_harmless(tally, account)]
    errors = [tally for tally in found if tally not in noise]
    if not (errors or account.carried_on or any(line.level for line in unknown)):
        errors, noise = noise, []  # someone has pasted just that line, and wants to know what it means
    return Explanation(
        [_diagnosis(tally, account, release, repository) for tally in errors],
        [*hints(line.text for line in unknown), *_notes(account, given, release, bool(errors))],
        release,
        unrecognised=[(line.line, line.text) for line in unknown],
        harmless=list(_harmless(noise, account, release)),
        leads=[] if errors else _leads(account, release),
        more_unrecognised=account.unknown.left_out,
        beside=[(line.line, line.text) for line in beside if line.level],
        not_read=list(map(str, account.unread)),
    )


def diagnose(error: str, triton: str | Version | None = None) -> Diagnosis | None:
    """The first cause in one error's text, or in a failed start's log. Never a harmless line, nor a lead."""
    account = Account(error)
    release = account.release if triton is None else parse_version(triton)
    errors = (tally for tally in roots(account.tallies.values()) if not _is_harmless(tally, account))
    return next((_diagnosis(tally, account, release, None) for tally in errors), None)


def _is_harmless(tally: Tally, account: Account) -> bool:
    is_outlived = not tally.owner.model and account.served_on > tally.last_line
    return tally.entry.role == NOISE or (is_outlived and bool(tally.entry.harmless_at_start))


def _harmless(noise: list[Tally], account: Account, release: Version | None) -> Iterator[str]:
    for tally in noise:
        meaning = tally.entry.harmless_at_start or _diagnosis(tally, account, release, None).summary
        yield f"Line {tally.first_line:,}: {meaning}."
    if account.quotes:
        lines = ", ".join(f"{line:,}" for line in account.quotes[:5]) + " and more" * (
            len(account.quotes) > 5
        )
        yield f"Line {lines}: An ordinary line that only quotes an error, as a user's prompt may."


def _leads(account: Account, release: Version | None) -> list[Lead]:
    """A whole log has every word in it, so only a short text is searched."""
    if len(account.start) > SHORT_TEXT or account.served_on or account.quotes or not account.start.strip():
        return []
    from triton_casebook.explain.leads import leads_for  # it imports a search library, and all of check

    return leads_for(account.start, release)


def _notes(account: Account, given: Version | None, release: Version | None, has_errors: bool) -> list[str]:
    notes = []
    if given and account.release and given[:2] != account.release[:2]:
        notes.append(
            f"The advice is for Triton {given.name}, as asked. The log states {account.release.short}."
        )
    if warning := beyond_what_ran(release):
        notes.append(warning)
    if account.left_out:
        notes.append(
            f"Only the first {MOST_DIAGNOSES} distinct errors are shown; {account.left_out:,} are left out."
        )
    if not has_errors and (running := account.requests.still_running()):
        notes.append(
            f"The log stops in mid-request, for {', '.join(map(repr, running[:8]))}. That is no proof of a "
            "hang. If the server still runs, triton-casebook stacks tells stuck from busy."
        )
    return notes


def _diagnosis(
    tally: Tally, account: Account, release: Version | None, repository: "ConfigEvidence | None"
) -> Diagnosis:
    values = tally.values | {"model": tally.owner.model, "ensemble": tally.owner.ensemble}
    if tally.sizes:
        values |= {"actual": max(tally.sizes), "smallest": min(tally.sizes)}
    diagnosis = _with_system_reason(_advised(tally, values, release), tally)
    loaded_on = account.loaded_on.get(tally.owner.model, 0)
    if tally.owner.is_loading and loaded_on > tally.last_line:
        diagnosis.remarks.append(f"A version of this model did load afterwards, on line {loaded_on:,}.")
    if repository is None:
        return diagnosis
    narrowed = repository.narrow(diagnosis, tally)
    if narrowed.hops != diagnosis.hops:
        summary = _advised(tally, values | {"hops": tuple(narrowed.hops)}, release).summary
        return replace(narrowed, summary=summary)
    return narrowed


def _advised(tally: Tally, values: Values, release: Version | None) -> Diagnosis:
    entry = tally.entry
    summary, candidates, certain, remarks = entry.advice(values, release)
    remarks += _remarks(tally)
    if _is_a_warmup(tally):
        candidates = [replace(each, change=_MEND_WARMUP) for each in candidates]
    is_size = entry.family == "size"
    return Diagnosis(
        family=entry.family,
        code=entry.code,
        summary=summary,
        certain=certain and not tally.unchecked,
        candidates=candidates,
        count=tally.count,
        first_line=tally.first_line,
        example=tally.example,
        actual_bytes=max(tally.sizes, default=None),
        limit_bytes=int(values["limit"]) if is_size and values.get("limit") is not None else None,
        sizes=dict(sorted(tally.sizes.items())),
        model=tally.owner.model or None,
        remarks=remarks,
        topic=entry.topic,
        place=_place(tally),
        evidence=entry.evidence,
        source=entry.source,
    )


def _with_system_reason(diagnosis: Diagnosis, tally: Tally) -> Diagnosis:
    """An answer that overlooks the system's reason may be for another cause, so it is not certain."""
    reason = tally.system_reason
    if reason is None or tally.entry.role == NOISE or tally.entry.family != "other":
        return diagnosis
    answer = f"{diagnosis.summary} {diagnosis.advice}".lower().replace(
        tally.values.get("rest", "").lower(), ""
    )
    if re.search(reason.covered_by, answer):
        return diagnosis
    remark = f'Start with the reason that it gives, "{reason.words}": {reason.advice}'
    return replace(diagnosis, certain=False, remarks=[remark, *diagnosis.remarks])


def _is_a_warmup(tally: Tally) -> bool:
    return tally.entry.kind == "request" and tally.owner.is_loading


def _remarks(tally: Tally) -> Iterator[str]:
    if tally.unchecked:
        yield (
            f'Not certain: this reading was never checked against a message that says "{tally.unchecked}".'
        )
    is_a_bad_request = tally.entry.kind == "request"
    is_from_code = tally.frame or "Error when running inference" in tally.example
    if is_a_bad_request and is_from_code and not tally.owner.is_loading:
        yield (
            "That request came from a model's code, by BLS or a client of its own, not from your client. "
            "Mend it where that code builds it."
        )
    elif is_a_bad_request and tally.owner.ensemble and tally.entry.code != "output-name":
        yield (
            "That request came from the ensemble, not from your client. Look first at the step that "
            "writes this tensor: what it really returns may differ from its config."
        )
    is_the_models = tally.entry.role == BROAD and tally.entry.kind == "framework"
    if is_the_models and re.search(r"Thread \[\d+\] had error", tally.example):
        yield (
            "perf_analyzer sent this request, and its data is random unless you give --input-data. See first "
            "whether one real request passes."
        )
    if placeholder := re.search(r"\$\{\w{1,60}\}", " ".join(map(str, tally.values.values()))):
        yield (
            f"{placeholder[0]} is a placeholder: this config is a template that was never filled in (for "
            "TensorRT-LLM, by tools/fill_template.py)."
        )
    if tally.crash_line:
        yield (
            f"A segmentation fault goes with it, on line {tally.crash_line:,}. No error should crash the "
            "server, so try a later release too. If the crash stays once this is mended, it is another fault."
        )
    if tally.blocks:
        yield f"This is also why {', '.join(map(repr, tally.blocks[:8]))} did not load."


def _place(tally: Tally) -> str:
    """Where to look, as far as the text says."""
    model = tally.owner.model
    setting = "model_warmup" if _is_a_warmup(tally) else tally.setting
    if tally.frame:
        place = str(tally.frame._replace(model=tally.frame.model or model))
    elif setting:
        place = f"{model}/config.pbtxt" if model else "the model's config.pbtxt"
        if "line" in tally.values:
            place += f":{tally.values['line']}"
        elif setting.startswith("tensor") and "name" in tally.values:
            place += f", tensor '{tally.values['name']}'"
        elif setting != "config" and not setting.startswith("tensor"):
            place += f", {setting}"
    else:
        place = f"model '{model}'" if model else ""
    ensemble = tally.owner.ensemble
    if ensemble and ensemble != model:
        return f"{place or 'a step'}, inside ensemble '{ensemble}'"
    return place
