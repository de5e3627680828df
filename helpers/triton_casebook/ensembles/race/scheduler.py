"""A model of how Triton's ensemble scheduler handles one request. It is not Triton, and runs no model.

It follows ``ensemble_scheduler.cc`` of 23.04 for a request that asks for every output. A step that has
finished makes two moves, each under the request's mutex: it *stores* its tensors, then *looks* for steps
that are now ready. From 2.36 the two are one move.
"""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.errors import CasebookError
from triton_casebook.versions import KNOWN_FAULTS

_MOST_STATES = 100_000


class Move(NamedTuple):
    step: int
    action: str  # "stores", "looks" or "stores and looks"


@dataclass(frozen=True)
class Scheduler:
    """One moment of one request. ``after`` gives the next moment."""

    config: ModelConfig = field(repr=False)
    one_hold: bool
    references: dict[str, int]
    """The tensors that exist, with how many users each still has."""
    pending: tuple[Move, ...] = ()
    runs: tuple[int, ...] = ()
    """Each start of a step."""
    log: tuple[Move, ...] = ()

    @classmethod
    def start(cls, config: ModelConfig, triton: str = "2.33") -> "Scheduler":
        """The moment at which the first steps are running."""
        inputs = [tensor.name for tensor in config.input]
        empty = cls(config, not KNOWN_FAULTS["join-race"].affects(triton), {})
        return empty._store(inputs)._look(inputs)

    def _users(self, tensor: str) -> int:
        readers = sum(tensor in step.input_map.values() for step in self.config.ensemble_scheduling.step)
        return readers + any(output.name == tensor for output in self.config.output)

    def _store(self, tensors: list[str]) -> "Scheduler":
        # A step's second run stores under another iteration count, which nothing asks for.
        return replace(self, references={name: self._users(name) for name in tensors} | self.references)

    def _look(self, updated: list[str]) -> "Scheduler":
        reads = [set(step.input_map.values()) for step in self.config.ensemble_scheduling.step]
        ready = [i for i, names in enumerate(reads) if names & set(updated) and names <= set(self.references)]
        used = Counter(name for index in ready for name in reads[index])
        action = "stores and looks" if self.one_hold else "stores"
        return replace(
            self,
            references={name: n - used[name] for name, n in self.references.items() if n > used[name]},
            pending=(*self.pending, *(Move(index, action) for index in ready)),
            runs=(*self.runs, *ready),
        )

    def after(self, *moves: Move | str) -> "Scheduler":
        """The moment after these moves. A string is a move's ``label``, such as ``"model_a stores"``."""
        state = self
        for wanted in moves:
            move = next((each for each in state.pending if wanted in (each, state.label(each))), None)
            if move is None:
                possible = ", ".join(map(state.label, state.pending)) or "none, the request is over"
                raise CasebookError(f"{wanted!r} is not possible now. Possible moves: {possible}.")
            state = state._make(move)
        return state

    def _make(self, move: Move) -> "Scheduler":
        written = list(self.config.ensemble_scheduling.step[move.step].output_map.values())
        pending = list(self.pending)
        pending.remove(move)
        if move.action == "stores":
            pending.append(Move(move.step, "looks"))
        state = replace(self, pending=tuple(pending), log=(*self.log, move))
        state = state._store(written) if "stores" in move.action else state
        return state._look(written) if "looks" in move.action else state

    def label(self, move: Move) -> str:
        names = [step.model_name for step in self.config.ensemble_scheduling.step]
        number = f" (step {move.step})" if names.count(names[move.step]) > 1 else ""
        return f"{names[move.step]}{number} {move.action}"

    @property
    def missing(self) -> list[str]:
        """Once no move is left: the outputs that are gone. Any one gives "unexpected deadlock"."""
        return [] if self.pending else [o.name for o in self.config.output if o.name not in self.references]

    def endings(self) -> Iterator["Scheduler"]:
        """Every distinct way in which the request can end from here."""
        queue, seen = deque([self]), set()
        while queue:
            state = queue.popleft()
            key = tuple(tuple(sorted(part)) for part in (state.references.items(), state.pending, state.runs))
            if key in seen:
                continue
            seen.add(key)
            if len(seen) > _MOST_STATES:
                raise CasebookError("This ensemble has too many interleavings to try. Use `check` on it.")
            if not state.pending:
                yield state
            queue.extend(state._make(move) for move in state.pending)

    def can_fail(self) -> bool:
        return any(ending.missing for ending in self.endings())
