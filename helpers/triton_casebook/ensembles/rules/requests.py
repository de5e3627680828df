"""Ensembles that load and then fail: under load, or for a request that leaves an input out."""

from collections.abc import Iterator

from triton_casebook.ensembles.findings import Finding, joined, listed
from triton_casebook.ensembles.joins import RacyJoin, racy_joins
from triton_casebook.ensembles.model import STEPS, Model
from triton_casebook.versions import KNOWN_FAULTS, Version


def can_race(triton: Version | None) -> bool:
    return triton is None or KNOWN_FAULTS["join-race"].affects(triton)


def races(model: Model) -> list[RacyJoin]:
    def can_overlap(one: int, other: int) -> bool:
        """One instance of one model answers its requests in turn, from one thread."""
        shared = model.step_model(one)
        if shared is None or shared is not model.step_model(other):
            return True
        return shared.instances != (1, True) or shared.config.model_transaction_policy.decoupled

    return racy_joins(model.flow, can_overlap)


def race_findings(model: Model) -> Iterator[Finding]:
    flow, fault = model.flow, KNOWN_FAULTS["join-race"]
    for join, racers in races(model):
        tensors = tuple(dict.fromkeys(flow.steps[join].reads.values()))
        holder = "are also outputs" if set(tensors) <= set(flow.outputs) else "are still wanted elsewhere"
        yield model.finding(
            "join-race",
            "warning",
            (*STEPS, join),
            f"On {fault.affected}, step {flow.label(join)} is scheduled twice when steps "
            f"{joined([flow.label(racer) for racer in racers])} finish together, because its inputs "
            f"{listed(tensors)} {holder}. The second run uses them up, and some requests fail with "
            "'unexpected deadlock'.",
            "Upgrade Triton, or run `triton-casebook fix`, which adds pass-through steps.",
            versions=fault.affected,
            tensors=tensors,
            steps=(join, *racers),
        )


def optional_findings(model: Model) -> Iterator[Finding]:
    optional = {tensor.name for tensor in model.config.input if tensor.optional}
    for entry in model.entries if optional else ():
        target = model.step_model(entry.step)
        if target and entry.side == "input" and entry.tensor in optional and not entry.dropped:
            for index, tensor in enumerate(target.config.input):
                if (
                    tensor.name == entry.key
                    and not tensor.optional
                    and target.knows("input", index, "optional")
                ):
                    yield model.finding(
                        "optional-feeds-required",
                        "warning",
                        entry,
                        f"The input '{entry.tensor}' is optional, but step {model.flow.label(entry.step)} "
                        f"requires it as '{entry.key}'. A request that leaves it out fails, or reaches "
                        "that model incomplete.",
                        f"Make '{entry.key}' optional in '{target.name}', or '{entry.tensor}' required here.",
                    )
