"""A post-mortem as one page: symptom, cause, before beside after, and then the evidence.

What only one kind of result needs is imported where it is met: all of it takes longer than a page does.
"""

import dataclasses
import difflib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from triton_casebook.cases import CASE_NAMES, get_case
from triton_casebook.collection.post_mortem import Pair, Part, PostMortem
from triton_casebook.collection.stored import with_pictures
from triton_casebook.configs.findings import joined
from triton_casebook.privacy import scrub, shareable_config
from triton_casebook.runs import before_after
from triton_casebook.runs.examination import Examination
from triton_casebook.runs.provenance import describe
from triton_casebook.runs.record import REPRODUCED
from triton_casebook.runs.trial import Trial
from triton_casebook.view.cards import MARKS, Card, Table
from triton_casebook.view.figures import Picture
from triton_casebook.view.page import Diff, Heading, require_replaceable, write_page

_MOST = 4  # symptoms, and causes; each result has them all
_LONGEST_QUOTE = 400


def write_post_mortem(joint: PostMortem, path: str | os.PathLike[str]) -> Path:
    require_replaceable(Path(path))
    others = joint.parts[1:]
    sections: dict[str, list[object]] = {
        "Symptom": _cards(_symptoms(joint)),
        "Cause": _cards(_causes(joint)),
        "Before and after": list(_before_and_after(joint)),
        "What fix changes": [Diff(diff)] if (diff := _diff_of_fix(joint)) else [],
    }
    if sections["Cause"] and not all(map(_reproduces_a_case, joint.parts)):
        sections["Cause"].insert(
            0, "What the results point to. A cause is proved when its fix ends the fault."
        )
    for part in joint.parts:
        heading = f"Evidence of {joint.word} {part.number}: {part.title}" if others else "Evidence"
        sections[heading] = list(_evidence(part))

    # One result opens with its own card, so that what it could not see stands at the top.
    blocks: list[object] = [joint if others else sections["Evidence"].pop(0)]
    drawn: set[str] = set()
    for heading, content in sections.items():
        content = [each for each in content if not isinstance(each, Picture) or each.alt not in drawn]
        drawn |= {each.alt for each in content if isinstance(each, Picture)}
        blocks += [Heading(heading), *content] if content else []
    subjects = dict.fromkeys(part.run.subject or part.run.case for part in joint.parts if part.run)
    return write_page(
        path, f"Post-mortem of {joined(list(subjects), 3)}" if subjects else "Post-mortem", blocks
    )


def _cards(cards: Iterator[Card]) -> list[object]:
    """What several results say alike is said once."""
    distinct: dict[str, Card] = {}
    for card in cards:
        distinct.setdefault(card.headline, card)
    more = [f"{len(distinct) - _MOST:,} more are in the evidence below."] if len(distinct) > _MOST else []
    return [*list(distinct.values())[:_MOST], *more]


def _quoted(text: str) -> str:
    text = scrub(text)  # a secret that is cut in two is no longer known for one
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"


def _reproduces_a_case(part: Part) -> bool:
    return bool(part.run and part.run.case in CASE_NAMES and part.run.verdict == REPRODUCED)


def _symptoms(joint: PostMortem) -> Iterator[Card]:
    for part in joint.parts:
        if part.kind == "Explanation":
            yield from (Card(f"Reported: {_quoted(each.example)}") for each in part.result.diagnoses)
        pairs = [pair for pair in joint.pairs if pair.part is part]
        if _reproduces_a_case(part):
            seen = [f"Seen: {_quoted(_example(pair))}" for pair in pairs[:1]]
            yield Card(get_case(part.result.case).symptom, lines=seen)
        elif pairs:
            for pair in pairs:
                yield Card(
                    f"In the {part.title}, {pair.before.question.says}", lines=[_quoted(_example(pair))]
                )
        elif part.conclusion.tone == "fault" and part.kind not in ("Explanation", "CheckResult", "FixResult"):
            yield Card(part.conclusion.headline)


def _example(pair: Pair) -> str:
    return pair.before.example or pair.before.finding


def _causes(joint: PostMortem) -> Iterator[Card]:
    for part in joint.parts:
        source = f"From {joint.word} {part.number}, {part.title}." if joint.parts[1:] else ""
        pairs = [pair for pair in joint.pairs if pair.part is part]
        for reading in part.result.diagnoses if part.kind == "Explanation" else ():
            yield Card(reading.summary, lines=[f"Next: {reading.next_step}"])
        findings = _findings(part)
        for each in findings:
            headline = f"{each['severity'].capitalize()}: {each['code']} in '{each['model']}'"
            yield Card(headline, lines=[each["message"], f"Fix: {each['fix']} {source}".strip()])
        if _reproduces_a_case(part):
            case = get_case(part.result.case)
            yield Card(case.cause, lines=[f"Fix: {case.fix}", f"Affected: {case.affected}"])
        elif pairs and not findings:
            from triton_casebook.explain import diagnose

            if reading := diagnose(_example(pairs[0])):
                yield Card(reading.summary, lines=[f"{reading.steps} {source}".strip()])


def _findings(part: Part) -> list[dict[str, Any]]:
    found = part.run.findings if part.run else []
    if part.kind == "CheckResult":
        found = [finding.to_json() for finding in part.result.findings]
    return [each for each in found if each["severity"] != "info"]


def _before_and_after(joint: PostMortem) -> Iterator[object]:
    rows = [*_trial_rows(joint), *_finding_rows(joint)]
    if rows and joint.parts[1:]:
        yield Table(["What", "Before", "After"], rows)
    repeated = [pair for pair in joint.pairs if pair.after]
    if repeated:
        yield _draw_pairs(joint, repeated)
    for part, later in _repetitions(joint):
        yield from _changes(joint, part, later)
    for part in joint.parts:
        if part.run and any(trial.ran and trial.role == "fix" for trial in part.run.trials):
            yield before_after(part.run)


def _cell(joint: PostMortem, part: Part, trial: Trial) -> str:
    counted = f"{trial.faults:,} of {trial.total:,} {trial.unit}"
    result = counted if trial.status.endswith("seen") else trial.status
    return f"{MARKS[trial.conclusion.tone]} {result}, in {joint.word} {part.number}"


def _trial_rows(joint: PostMortem) -> Iterator[list[str]]:
    for pair in joint.pairs:
        after = "not tried again"
        fixes = [each for each in pair.part.result.trials if each.ran and each.role == "fix"]
        if pair.later and pair.after:
            after = _cell(joint, pair.later, pair.after)
            if pair.after.status == "no fault seen" and not pair.is_ruled_out:
                after = (
                    f"? none in {pair.after.total:,}, too few to tell, in {joint.word} {pair.later.number}"
                )
        elif own := [each for each in fixes if each.name.startswith(f"{pair.before.name}, ")]:
            after = f"{_cell(joint, pair.part, own[0])}, with the fix"
        elif fixes and pair.part.result.case in CASE_NAMES:
            continue  # a case's fixes belong to all of its faults, and its figure has them
        yield [f"{pair.part.title}: {pair.before.name}", _cell(joint, pair.part, pair.before), after]


def _repetitions(joint: PostMortem) -> Iterator[tuple[Part, Part]]:
    """The first and the last run of each thing that was run more than once."""
    for part in joint.parts:
        alike = [each for each in joint.parts if each.repeats(part)]
        if alike[1:] and alike[0] is part:
            yield part, alike[-1]


def _finding_rows(joint: PostMortem) -> Iterator[list[str]]:
    """A finding that is gone gets no tick: the later run may not have been able to see it."""
    for parts in _repetitions(joint):
        found = [[f"{each['code']} in '{each['model']}'" for each in _findings(part)] for part in parts]
        for name in dict.fromkeys([*found[0], *found[1]]):
            cells = (
                f"{'found' if name in names else 'not reported'} in {joint.word} {part.number}"
                for names, part in zip(found, parts, strict=True)
            )
            yield [name, *cells]


def _draw_pairs(joint: PostMortem, pairs: list[Pair]) -> Picture:
    trials = [
        dataclasses.replace(
            trial, name=f"{joint.word.capitalize()} {part.number}: {trial.name}", role="fault"
        )
        for pair in pairs
        for part, trial in ((pair.part, pair.before), (pair.later, pair.after))
        if part and trial
    ]
    runs = [pair.part.result for pair in pairs]
    notes = dict.fromkeys(note for run in runs for note in run.notes[:1] if run.case == "rehearsal")
    return before_after(Examination("", runs[0].provenance, trials, notes=list(notes)))


def _changes(joint: PostMortem, part: Part, later: Part) -> Iterator[object]:
    """What differs between the two: the release, and the configs that were stored."""
    one, other = part.result, later.result
    between = f"between {joint.word}s {part.number} and {later.number}"
    if one.server["version"] != other.server["version"]:
        yield f"The server went from {one.server['version']} to {other.server['version']} {between}."
    names = sorted(name for name in {*one.files, *other.files} if name.startswith("configs/"))
    models = [Path(name).stem for name in names]
    lines: list[str] = []
    for name in names:
        old, new = (shareable_config(run.files.get(name, ""), models).splitlines() for run in (one, other))
        lines += difflib.unified_diff(old, new, name, name, lineterm="")
    if lines:
        yield from (f"The configs changed {between}:", Diff("\n".join(lines)))
    elif names:
        yield f"No config changed {between}. A run stores neither code nor the values of parameters."


def _diff_of_fix(joint: PostMortem) -> str:
    """Of the copy that was written, else of the one that would be."""
    diffs = [part.result.diff for part in joint.parts if part.kind == "FixResult"]
    if not diffs and (checked := [part.result for part in joint.parts if part.kind == "CheckResult"]):
        from triton_casebook.ensembles import preview_fix

        diffs = [preview_fix(checked[0])]
    diffs += [
        text
        for part in joint.parts
        if part.run
        for name, text in part.run.files.items()
        if name.endswith(".diff")
    ]
    return next(filter(None, diffs), "")


def _evidence(part: Part) -> Iterator[object]:
    """Its card comes first."""
    result = part.result
    if part.kind == "Stacks":  # its own card quotes the reader's code
        lines = [each.says for each in result.questions[1:]]
        yield Card(result.conclusion.headline, result.conclusion.tone, [*lines, *result.advice])
        return
    yield result
    if part.run:
        yield from with_pictures(part.run).pictures()
    if isinstance(result, Examination):
        yield f"Made {describe(result.provenance)}."
    elif part.kind == "CheckResult":
        from triton_casebook.ensembles import draw_findings

        yield from draw_findings(result)
    elif part.kind == "Disorder" and result.total:
        from triton_casebook.ordering import draw_crossings

        yield draw_crossings(result)
    elif part.kind == "TraceResult":
        yield result.draw_timeline()
