"""The cures for one ensemble. They keep its inputs, its outputs and the user's models as they are."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import chain, count
from pathlib import Path

from triton_casebook.checking.joins import races
from triton_casebook.checking.pruning import broken_singles, prune
from triton_casebook.checking.rules.steps import refusals
from triton_casebook.configs import edits
from triton_casebook.configs.findings import listed
from triton_casebook.configs.flow import Flow, Step
from triton_casebook.configs.model import CONFIG_NAME, ParsedModel
from triton_casebook.configs.reading import read_source
from triton_casebook.configs.source import Source
from triton_casebook.fixing.passthrough import Passthrough, passthrough_for

COMMENTS = {
    "private": "A private copy, so the join cannot start twice.",
    "output": "Returns a tensor that other steps read.",
    "first": "Keep this step first: pruning counts unneeded inputs against it.",
    "second": "Passes one of those copies on.",
}
"""What stands above each kind of added step."""
_MOST_SWAP_WORK = 500_000  # steps squared, times outputs


class Incurable(Exception):
    """The message says why, to the user."""


@dataclass
class Rewiring:
    """``model`` is the ensemble as edited so far; ``added`` maps new model names to their configs."""

    model: ParsedModel
    added: dict[str, str] = field(default_factory=dict)
    notes: list[tuple[str, str, bool]] = field(default_factory=list)
    """A finding's code, what was done, and whether that added steps."""

    @property
    def source(self) -> Source:
        assert self.model.source, "only a model that was read from a file is rewired"
        return self.model.source

    def cure_subsets(self) -> None:
        self._separate_outputs()
        if broken_singles(self.model.flow) and not self._reorder():
            self._absorb_miscounts()

    def cure_races(self) -> None:
        """Give each racy join one input that nothing else holds. Its first start frees that input."""
        flow, changes, added = self.model.flow, [], []
        taken = self._tensor_names()
        for join, _ in races(self.model):
            tensor, carrier = self._cheapest(t for t in flow.steps[join].reads.values() if t in flow.writer)
            copy = _unused(f"{tensor}_for_step{join}", taken)
            reads = [e for e in self.model.entries if (e.step, e.side, e.tensor) == (join, "input", tensor)]
            changes += [edits.rename(entry, copy) for entry in reads]
            added.append((COMMENTS["private"], self._step(carrier, [tensor], [copy])))
            note = f"Step {flow.label(join)} now reads its own copy of '{tensor}'."
            self.notes.append(("join-race", note, True))
        if added:
            self._edit([*changes, edits.add_steps(self.source, added)])

    def _separate_outputs(self) -> None:
        """No tensor stays both an output and a step's input: a pass-through step writes the output."""
        flow, renamed, added = self.model.flow, {}, []
        taken = self._tensor_names()
        for output in flow.outputs:
            if output in flow.readers and output in flow.writer:
                inner = renamed[output] = _unused(f"{output}_inner", taken)
                step = self._step(self._cheapest([output])[1], [inner], [output])
                added.append((COMMENTS["output"], step))
                note = (
                    f"Steps now share '{inner}', and a pass-through step copies it to the output '{output}'."
                )
                self.notes.append(("output-subset", note, True))
        if added:
            changes = [edits.rename(e, renamed[e.tensor]) for e in self.model.entries if e.tensor in renamed]
            self._edit([*changes, edits.add_steps(self.source, added)])

    def _reorder(self) -> bool:
        """List first a step that unneeded inputs cannot harm, if there is one. That costs nothing to run."""
        flow = self.model.flow
        if len(flow.steps) ** 2 * len(flow.outputs) > _MOST_SWAP_WORK:
            return False
        for index in range(1, len(flow.steps)):
            order = list(flow.steps)
            order[0], order[index] = order[index], order[0]
            if not broken_singles(Flow(flow.inputs, flow.outputs, tuple(order))):
                changes = edits.swap_with_first(self.source, index)
                if changes and self._loads(self._edited(changes)):
                    self._edit(changes)
                    self.notes.append(
                        ("output-subset", f"Step {flow.label(index)} is now listed first.", False)
                    )
                    return True
        return False

    def _absorb_miscounts(self) -> None:
        """List first a step with more outputs than Triton can wrongly count against it.

        It copies one small input several times, and a second step passes one copy on to that input's readers.
        """
        flow, config = self.model.flow, self.model.config
        required = [
            t.name for i, t in enumerate(config.input) if not t.optional and self.model.knows("input", i)
        ]
        tensor, carrier = self._cheapest(required or flow.writer.keys() & flow.readers.keys() or flow.outputs)
        others = set(flow.inputs) - {tensor}
        worst = max(sum(t in others for t in prune(flow, [name]).counted.get(0, ())) for name in flow.outputs)
        worst += tensor in flow.inputs and tensor in flow.outputs  # counted when it is not requested
        taken = self._tensor_names()
        spares = [_unused(f"{tensor}_spare{index}", taken) for index in range(worst + 1)]
        other = _unused(f"{tensor}_inner", taken)
        # An input keeps its name where it enters, and any other tensor where it leaves.
        side, start, end = ("input", tensor, other) if required else ("output", other, tensor)
        added = [
            (
                COMMENTS["first"],
                self._step(carrier, [start], spares),
            ),
            (COMMENTS["second"], self._step(carrier, spares, [end])),
        ]
        changes = [edits.rename(e, other) for e in self.model.entries if (e.side, e.tensor) == (side, tensor)]
        self._edit([*changes, edits.add_steps(self.source, added, first=True)])
        note = f"Two pass-through steps on '{tensor}' now come first, and absorb what pruning miscounts."
        self.notes.append(("output-subset", note, True))

    def _cheapest(self, tensors: Iterable[str]) -> tuple[str, Passthrough]:
        names = sorted(set(tensors))
        carriers = {name: found for name in names if (found := passthrough_for(self.model, name))}
        if not carriers:
            raise Incurable(
                f"A pass-through model for {listed(names)} needs a data type that numpy has, the dims and "
                "max_batch_size. Fill in the template, or declare them."
            )
        name = min(carriers, key=lambda name: carriers[name][0])
        return name, carriers[name][1]

    def _step(self, carrier: Passthrough, reads: list[str], writes: list[str]) -> Step:
        carrier = replace(carrier, inputs=len(reads), outputs=len(writes))
        name = next(name for name in _numbered(carrier.name) if self._is_free_for(name, carrier))
        self.added[name] = carrier.config(name)
        return Step(
            name,
            {f"IN_{index}": tensor for index, tensor in enumerate(reads)},
            {f"OUT_{index}": tensor for index, tensor in enumerate(writes)},
        )

    def _is_free_for(self, name: str, carrier: Passthrough) -> bool:
        """An earlier ``fix`` may have left the very same model. Anything else of that name is the user's."""
        if existing := self.model.peers.get(name):
            return existing.source is not None and existing.source.text == carrier.config(name)
        return not (self.model.folder and (self.model.folder / ".." / name).exists())

    def _tensor_names(self) -> set[str]:
        return {*self.model.flow.inputs, *(entry.tensor for entry in self.model.entries)}

    def _edited(self, changes: list[edits.Edit]) -> ParsedModel:
        return self.with_text(edits.apply(self.source, changes))

    def with_text(self, text: str) -> ParsedModel:
        old = self.model
        new = read_source(Source(text), old.name, old.file or Path(CONFIG_NAME))
        helpers = {
            name: read_source(Source(config), name, Path(CONFIG_NAME)) for name, config in self.added.items()
        }
        new.folder, new.peers = old.folder, {**old.peers, **helpers}
        return new

    def _loads(self, new: ParsedModel) -> bool:
        """Triton compares each use of a tensor with its first, so new names and a new order can clash."""
        errors = [refusals(model) for model in (self.model, new)]
        return new.readable and errors[1] <= errors[0]

    def _edit(self, changes: list[edits.Edit]) -> None:
        new = self._edited(changes)
        if not self._loads(new):
            raise Incurable(
                "The rewired ensemble would not load, because its steps declare one tensor differently."
            )
        self.model = new


def _numbered(name: str) -> Iterable[str]:
    return chain([name], (f"{name}_{number}" for number in count(2)))


def _unused(name: str, taken: set[str]) -> str:
    name = next(candidate for candidate in _numbered(name) if candidate not in taken)
    taken.add(name)
    return name
