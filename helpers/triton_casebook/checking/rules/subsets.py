"""Requests for some of an ensemble's outputs that Triton's pruning breaks."""

from collections.abc import Iterator, Sequence

from triton_casebook.checking.context import Context
from triton_casebook.checking.problem import Problem, Repair
from triton_casebook.checking.pruning import (
    EXHAUSTIVE_UP_TO,
    Pruning,
    broken_singles,
    is_too_large,
    miscounted,
    proper_subsets,
    prune,
)
from triton_casebook.checking.registry import rule
from triton_casebook.checking.streams import is_decoupled
from triton_casebook.checking.topics import RUNNING
from triton_casebook.configs.findings import Severity, joined, listed
from triton_casebook.configs.flow import Flow
from triton_casebook.configs.model import STEPS, ParsedModel
from triton_casebook.versions import KNOWN_FAULTS, advice

_VERSIONS = KNOWN_FAULTS["output-subset"].affected
_ADVICE = advice("output-subset")  # it is the same in every release


def _rewire(model: ParsedModel, context: Context, repair: Repair) -> None:
    repair.rewire(model)


@rule("output-subset", "warning", RUNNING, cure=_rewire, scope="flow")
def output_subset(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A request that names only some outputs fails with "unexpected deadlock", or, from a decoupled ensemble,
    ends with no response. It is an error for a subset given with `--outputs`. Triton prunes a step that is
    still needed, in one of two ways:

    - A tensor is both an output and a step's input.
    - An input that the request does not need is counted against the first step in the file.

    With up to 8 outputs, the finding lists every broken subset. With more, it lists the single outputs and
    the all-but-one sets that fail. No fault is missed that way: if any subset fails, some single output does.
    Request every output, or run `fix`. See notebook 05.
    """
    flow, asked = model.flow, _asked(model, context)
    if asked and asked.lost:
        opening = f"Every request for only {listed(asked.requested)} {_symptom(model)}."
        yield _problem(model, "error", opening, asked, [asked.requested])
    elif len(flow.outputs) > 1 and not is_too_large(model) and (singles := broken_singles(flow)):
        broken = [subset for subset in proper_subsets(flow.outputs) if prune(flow, subset).lost]
        count = len(flow.outputs)
        scope = (
            f"{len(broken)} of the {2**count - 2}" if count <= EXHAUSTIVE_UP_TO else f"at least {len(broken)}"
        )
        shown = joined([f"{{{', '.join(subset[:6])}{', ...' * (len(subset) > 6)}}}" for subset in broken], 8)
        opening = f"A request {_symptom(model)} for {scope} subsets of the outputs: {shown}."
        opening += f" Take {listed(singles[0].requested)} alone."
        yield _problem(model, "warning", opening, singles[0], broken, singles)


def _leave_to_the_inner(model: ParsedModel, context: Context, repair: Repair) -> None:
    repair.give_up(
        model, "It goes away when the inner ensemble is cured. Until then, map all of that one's outputs."
    )


@rule("nested-output-subset", "warning", RUNNING, cure=_leave_to_the_inner, scope="flow")
def nested_output_subset(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A step maps only some outputs of an inner ensemble, and that subset is broken. It is an error if every
    output depends on the step, or those given with `--outputs` do. Run `fix`. Do not try the request on a
    server in use: when another step starts at the same moment as the failing one, Triton before 2.70 can
    crash.
    """
    failing = context.sound[model]
    if not failing:
        return
    flow, index, asked = model.flow, min(failing), _asked(model, context)
    step, inner = flow.steps[index], model.step_model(index)
    hit = [name for name in flow.outputs if flow.needed_for([name]) & failing]
    always = len(hit) == len(flow.outputs)
    why = "The cause lies deeper inside it."
    if inner and (pruning := prune(inner.flow, list(step.writes))).lost:
        why = cause(inner.flow, pruning)
    crash = " Until then, avoid these requests: with another step beside this one, they can crash the server."
    yield Problem(
        (*STEPS, index),
        f"Every request{'' if always else f' that includes any of {listed(hit)}'} {_symptom(model)}: step "
        f"{flow.label(index)} asks that inner ensemble for {listed(step.writes)}, which it cannot give. "
        f"{why}",
        advice("output-subset", context.triton, most=1) + crash * context.may_have("nested-subset-crash"),
        "error" if always or (asked and asked.needed & failing) else "warning",
        versions=_VERSIONS,
        tensors=tuple(step.writes.values()),
        steps=tuple(sorted(failing)),
        subsets=tuple((name,) for name in hit),
    )


def _asked(model: ParsedModel, context: Context) -> Pruning | None:
    outputs = context.outputs.get(model)
    return prune(model.flow, outputs) if outputs else None


def _symptom(model: ParsedModel) -> str:
    return "ends with no response" if is_decoupled(model) else "fails with 'unexpected deadlock'"


def cause(flow: Flow, pruning: Pruning) -> str:
    """Why a needed step is dropped, in a sentence."""
    tensors = miscounted(flow, pruning)
    shared, inputs = [t for t in tensors if t in flow.writer], [t for t in tensors if t not in flow.writer]
    reasons = []
    if shared:
        reasons.append(
            f"it counts {listed(shared)} as unwanted, forgetting that an output can also feed a step"
        )
    if inputs:
        reasons.append(f"it counts the unneeded input {listed(inputs)} against the first step listed")
    return (
        f"Triton prunes step {flow.label(pruning.lost[0])}, which is still needed: {', and '.join(reasons)}."
    )


def _problem(
    model: ParsedModel,
    severity: Severity,
    opening: str,
    example: Pruning,
    subsets: list[tuple[str, ...]],
    others: Sequence[Pruning] = (),
) -> Problem:
    flow, prunings = model.flow, [example, *others]
    return Problem(
        (*STEPS, example.lost[0]),
        f"{opening} {cause(flow, example)}",
        _ADVICE,
        severity,
        versions=_VERSIONS,
        tensors=tuple(dict.fromkeys(name for pruning in prunings for name in miscounted(flow, pruning))),
        steps=tuple(dict.fromkeys(pruning.lost[0] for pruning in prunings)),
        subsets=tuple(subsets),
    )
