"""From every error in a log to its roots: one cause for each failure, and nothing that only follows."""

from collections.abc import Iterable

from triton_casebook.explain.entry import BROAD, CAUSE, CONSEQUENCE, NOISE
from triton_casebook.explain.tally import Tally
from triton_casebook.explain.unknown import Level, UnknownLine

# A library logs its own reason a few lines from the vaguer one that Triton reports for the model.
_NEARBY_LINES = 25
_NOT_AT_LOAD = ("request", "caller", "crash")


def roots(tallies: Iterable[Tally]) -> list[Tally]:
    """Causes in order of appearance, then the consequences that nothing in the text explains."""
    tallies = list(tallies)
    replaced = {code for tally in tallies for code in tally.entry.replaces}

    def rank(tally: Tally) -> tuple[int, bool, bool, int]:
        says_less = tally.entry.role == BROAD and (tally.entry.last_resort or tally.entry.code in replaced)
        return tally.entry.role, tally.entry.wraps, says_less, tally.first_line

    kept: list[Tally] = []
    for tally in sorted(tallies, key=rank):
        if twin := next((each for each in kept if _is_retold(each, tally)), None):
            _merge(twin, tally)
        elif reason := _reason_for(tally, kept):
            _absorb(reason, tally)
        else:
            kept.append(tally)
    while _follow_a_chain(kept):
        pass
    return sorted(kept, key=lambda each: (max(each.entry.role, BROAD), each.first_line))


def _follow_a_chain(kept: list[Tally]) -> bool:
    """Drop one consequence that a later one has linked to its cause, as with nested ensembles."""
    for tally in kept:
        others = [each for each in kept if each is not tally and _is_about(each, _subject(tally))]
        if tally.entry.role == CONSEQUENCE and (reason := _reason_for(tally, others)):
            _absorb(reason, tally)
            kept.remove(tally)
            return True
    return False


def unexplained(
    lines: Iterable[UnknownLine], found: list[Tally]
) -> tuple[list[UnknownLine], list[UnknownLine]]:
    """The error lines that matched nothing: those that stand alone, and those beside a known error."""
    causes = [tally for tally in found if tally.entry.role <= BROAD]
    models = {tally.owner.model for tally in causes}
    alone: list[UnknownLine] = []
    beside: list[UnknownLine] = []
    for line in sorted(lines):
        if line.text.endswith(":") and any(tally.first_line == line.line + 1 for tally in causes):
            continue  # it only introduces the next line
        if line.model:
            is_new = line.model not in models
            models.add(line.model)
        else:
            is_far = all(abs(line.line - tally.first_line) > _NEARBY_LINES for tally in causes)
            is_new = is_far or line.level > Level.LOGGED
        (alone if is_new else beside).append(line)
    return alone, beside


def _is_retold(first: Tally, other: Tally) -> bool:
    """The stub, the loader and the status table each report one failure, some with fewer of its values."""
    if first.entry is not other.entry or first.entry.wordings_of:
        return False
    pairs = [(first.values.get(name), other.values.get(name)) for name in first.entry.distinct]
    pairs.append((first.owner.model, other.owner.model))
    if first.owner.is_loading and other.owner.is_loading and first.owner.model == other.owner.model != "":
        return True
    return all(one == two or not one or not two for one, two in pairs)


def _merge(first: Tally, other: Tally) -> None:
    first.values = other.values | {name: value for name, value in first.values.items() if value}
    first.count += other.count
    first.sizes += other.sizes
    _absorb(first, other)


def _absorb(reason: Tally, other: Tally) -> None:
    if other.entry.code == "segmentation-fault" and reason.entry.kind != "crash":
        reason.crash_line = other.first_line
    if other.entry.role <= BROAD:
        reason.frame = reason.frame or other.frame
        reason.last_line = max(reason.last_line, other.last_line)
        if not reason.owner.model or (reason.owner.model == other.owner.model and other.owner.is_loading):
            reason.owner = other.owner
    elif other.entry.family == "deadlock" and _is_about(reason, _subject(other)):
        reason.blocks = list(dict.fromkeys(filter(None, [*reason.blocks, other.owner.model, *other.blocks])))


def _reason_for(tally: Tally, kept: list[Tally]) -> Tally | None:
    errors = [each for each in kept if each.entry.role != NOISE]
    if tally.entry.role == CONSEQUENCE:
        return _what_it_follows(tally, errors)
    if tally.entry.role == BROAD:
        causes = [each for each in errors if _is_behind(each, tally)]
        return min(
            causes, key=lambda each: (each.owner.model != tally.owner.model, _gap(each, tally)), default=None
        )
    if tally.entry.role == CAUSE and tally.owner.is_loading:  # one attempt to load has one cause: the first
        return next(
            (each for each in errors if _is_about(each, tally.owner.model) and _gap(each, tally) <= 1), None
        )
    return None


def _what_it_follows(consequence: Tally, errors: list[Tally]) -> Tally | None:
    if consequence.entry.consequence_of == "load":
        errors = [each for each in errors if each.entry.kind not in _NOT_AT_LOAD or each.owner.is_loading]
    subject = _subject(consequence)
    if not subject:
        return next(iter(errors), None)
    about_it = [each for each in errors if _is_about(each, subject)]
    unowned = [each for each in errors if not each.owner.model and each.entry.role <= BROAD]
    if consequence.entry.consequence_of == "worker":
        earlier = [each for each in unowned if each.first_line < consequence.last_line]
        in_the_server = [each for each in earlier if each.entry.kind not in _NOT_AT_LOAD]
        about_it += sorted(in_the_server, key=lambda each: _gap(each, consequence))
    return next(iter(about_it + [each for each in unowned if _gap(each, consequence) <= _NEARBY_LINES]), None)


def _subject(consequence: Tally) -> str:
    """An ensemble's complaint is about its step; any other is about the model that it names, if any."""
    is_an_ensembles = consequence.entry.family == "deadlock"
    return consequence.values.get("name", "") if is_an_ensembles else consequence.owner.model


def _is_about(tally: Tally, model: str) -> bool:
    return bool(model) and model in (tally.owner.model, *tally.blocks)


def _gap(one: Tally, other: Tally) -> int:
    return abs(one.first_line - other.first_line)


def _is_behind(cause: Tally, broad: Tally) -> bool:
    if cause.owner.model and cause.owner.model == broad.owner.model and broad.owner.is_loading:
        return True
    if cause.owner.model and broad.owner.model and cause.owner.model != broad.owner.model:
        return False
    if _gap(cause, broad) > _NEARBY_LINES:
        return False
    if broad.entry.last_resort and cause.entry.area == broad.entry.area:
        return True
    if broad.entry.code in cause.entry.replaces and _gap(cause, broad) <= 3:
        return True
    if cause.entry.role != CAUSE and (cause.entry.wraps or not broad.entry.wraps):
        return False
    is_related = (
        cause.entry.area == broad.entry.area or cause.entry.kind == "machine" or broad.entry.kind == "crash"
    )
    return is_related or (_gap(cause, broad) <= 3 and not broad.stands_alone)
