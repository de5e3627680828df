"""Advice, made from the table of cures: what to do about one fault in one release, or in an unknown one."""

from collections.abc import Collection

from triton_casebook.versions.cures import CONDITIONS, CURES, Condition, Cure
from triton_casebook.versions.known import KNOWN_FAULTS, RELEASE_CHANGES
from triton_casebook.versions.numbers import Span, Version

_EVERY_RELEASE = [Version(2, minor) for minor in range(100)]


def cures_for(fault: str, release: Version | None = None, given: Collection[Condition] = ()) -> list[str]:
    """The keys of the cures that hold, best first. With no release, those that hold wherever the fault is."""
    releases = [release] if release else list(filter(KNOWN_FAULTS[fault].affects, _EVERY_RELEASE))
    return [
        key
        for key, cure in CURES.items()
        if fault in cure.faults and all(cure.status(each, given) == "holds" for each in releases)
    ]


def advice(
    fault: str,
    release: Version | None = None,
    *,
    model: str = "the step",
    given: Collection[Condition] | None = None,
    most: int = 2,
) -> str:
    """Whole sentences: the ``most`` best cures that hold, each with its cost, and what does not work.

    With no release, cures that hold everywhere come first, and one more says where it holds. ``given`` is
    what the caller knows to be true of the repository. With ``None``, a cure that could harm says when.
    """
    holding = cures_for(fault, release, given or ())
    others = [cure for key, cure in CURES.items() if fault in cure.faults and key not in holding]
    best: list[Cure] = []
    for key in holding:
        if not any(CURES[key].action.startswith(cure.action) for cure in best):  # or it only asks for more
            best.append(CURES[key])
    said = [
        f"{'or ' * bool(index)}{_offer(cure, fault, release, model, given)}"
        for index, cure in enumerate(best[:most])
    ]
    if release is None:
        partial = [(cure, spans) for cure in others if (spans := _where_it_holds(cure, given or ()))]
        for cure, spans in partial[:1]:
            where = ", or ".join(span.words() for span in spans)
            said.append(f"only on Triton {where}, you can {_offer(cure, fault, None, model, given)}")
    else:
        failing = [cure for cure in others if cure.caveat and cure.status(release, given or ()) == "fails"]
        said += [f"on Triton {release.name}, {cure.caveat}" for cure in failing]
    return " ".join(f"{each[0].upper()}{each[1:]}." for each in said)


def differs(key: str, one: Version, other: Version, given: Collection[Condition] = ()) -> bool:
    """Whether what one release shows of this cure, fault or change proves nothing about the other."""
    if key in CURES:
        return CURES[key].status(one, given) != CURES[key].status(other, given)
    span = KNOWN_FAULTS[key].span if key in KNOWN_FAULTS else RELEASE_CHANGES[key].span
    return span.covers(one) != span.covers(other)


def _offer(
    cure: Cure, fault: str, release: Version | None, model: str, given: Collection[Condition] | None
) -> str:
    fixed_in = KNOWN_FAULTS[fault].fixed_in
    action = cure.action.format(model=model, fixed_in=fixed_in and fixed_in.named_like(release))
    parts = [f"{action} ({cure.cost})"]
    for harm in cure.harms if given is None else ():
        is_everywhere = not harm.releases.words()  # Triton itself names such a harm, at load
        if harm.when and not is_everywhere and (release is None or harm.releases.covers(release)):
            since = "" if release else f"{harm.releases.words()} "
            parts.append(f"not if {CONDITIONS[harm.when]}, because {since}{harm.effect}")
    if cure.always_when not in (given or ()):
        parts += filter(None, [cure.doubt(release)])
    return "; ".join(parts)


def _where_it_holds(cure: Cure, given: Collection[Condition]) -> list[Span]:
    spans: list[Span] = []
    held = False
    for release in _EVERY_RELEASE:
        holds = cure.status(release, given) == "holds"
        if holds and not held:
            spans.append(Span(release if release.minor else None))
        elif held and not holds:
            spans[-1] = Span(spans[-1].first, release)
        held = holds
    return spans
