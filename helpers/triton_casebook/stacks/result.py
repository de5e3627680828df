"""What ``stacks`` saw, and its conclusion."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from triton_casebook.view.cards import Card, ShownAsCard, Table
from triton_casebook.view.conclusion import Conclusion, Question, conclude

State = Literal["stuck", "busy", "idle"]
PERMISSION = (
    "Reading another process needs the SYS_PTRACE capability. On the host, run this with sudo. In Docker: "
    "`docker exec --privileged --user root CONTAINER ...` now, or `--cap-add SYS_PTRACE` at the next start. "
    "In Kubernetes: `kubectl debug -it POD --target CONTAINER --profile general --image IMAGE` now, or "
    '`securityContext: {capabilities: {add: ["SYS_PTRACE"]}}` at the next start.'
    " A restart loses the evidence."
)
_MOST_NAMES = 6


@dataclass(frozen=True)
class Instance:
    model: str
    instance: str
    state: State
    why: str
    pid: int
    server_pid: int
    file: str | None = None
    """Of the innermost frame in the model's own code, within the repository."""
    line: int | None = None
    code: str | None = None
    stack: tuple[str, ...] = ()
    """Innermost first."""
    is_calling: bool = False
    """Whether it waits for a BLS call, so that the cause may lie in another model."""
    may_never_end: bool = False
    """Whether a hang would look the same."""

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.file else ""


@dataclass(frozen=True)
class Unread:
    model: str
    instance: str
    pid: int
    server_pid: int
    why: str
    is_forbidden: bool


@dataclass(frozen=True)
class Dead:
    models: tuple[str, ...]
    """The one that it ran; several or none where that cannot be told."""
    server_pid: int

    @property
    def says(self) -> str:
        return f"a stub process of {' or '.join(map(repr, self.models)) or 'a Python model'} has died"


@dataclass(frozen=True, repr=False)
class Stacks(ShownAsCard):
    servers: Sequence[int]
    instances: Sequence[Instance]
    dead: Sequence[Dead]
    unread: Sequence[Unread]
    seconds: float

    def groups(self) -> list[list[Instance]]:
        """The instances of a model that are in the same state and place. Likely causes come first."""
        found: dict[tuple[object, ...], list[Instance]] = {}
        for each in sorted(self.instances, key=_rank):
            found.setdefault((each.server_pid, each.model, each.state, each.place), []).append(each)
        return list(found.values())

    @property
    def questions(self) -> list[Question]:
        """They quote no code and name no folder of this machine, so they may be stored and shared."""
        asked = [Question("a dead stub", "fault", each.says) for each in self.dead]
        asked += map(_question, self.groups())
        asked += [
            Question(
                f"the stack of {each.instance!r}", "failed", f"{each.instance!r} was not read: {each.why}"
            )
            for each in self.unread
        ]
        seen = {each.server_pid for part in (self.instances, self.dead, self.unread) for each in part}
        return asked + [
            Question(
                "a stuck model", "not-seen", f"the server {pid} runs no Python model, and no other is read"
            )
            for pid in self.servers
            if pid not in seen
        ]

    @property
    def conclusion(self) -> Conclusion:
        busy = sum(each.state == "busy" for each in self.instances)
        counts = f"{busy} busy, {len(self.instances) - busy} idle"
        return conclude("", self.questions, f"No Python model is stuck ({counts})")

    @property
    def advice(self) -> list[str]:
        lines = [PERMISSION] if any(each.is_forbidden for each in self.unread) else []
        if self.dead:
            lines.append(
                "For a dead stub, look in the server's log for its last words, and in `dmesg` or the pod's "
                "events for an out-of-memory kill. Then reload the model, or restart the server."
            )
        if any(each.state == "stuck" for each in self.instances):
            lines.append(
                "Keep this output: a restart frees the instance, and loses the evidence. If one wait may "
                "rightly take this long, look again with more --seconds."
            )
        return lines

    def to_json(self) -> dict[str, Any]:
        return {
            "conclusion": self.conclusion.to_json(),
            "servers": list(self.servers),
            "seconds": self.seconds,
            "instances": [asdict(each) for group in self.groups() for each in group],
            "dead": [{"model": _only(each.models), **asdict(each)} for each in self.dead],
            "unread": list(map(asdict, self.unread)),
            "advice": self.advice,
        }

    def card(self) -> Card:
        groups = self.groups()
        at_work = [group for group in groups if group[0].why]
        rows = [
            [
                self._named(group[0].model, group[0].server_pid),
                _names(group),
                group[0].state,
                _detail(group[0]),
            ]
            for group in at_work
        ]
        rows += [
            [self._named(_only(each.models) or "?", each.server_pid), "", "dead", each.says]
            for each in self.dead
        ]
        rows += [
            [self._named(each.model, each.server_pid), each.instance, "not read", each.why]
            for each in self.unread
        ]
        idle = [self._named(group[0].model, group[0].server_pid) for group in groups if not group[0].why]
        lines = [f"Idle: {', '.join(idle)}."] if idle else []
        stacks = [(f"The stack of {group[0].instance}", "\n".join(group[0].stack)) for group in at_work]
        return Card(
            self.conclusion.headline,
            self.conclusion.tone,
            [f"Watched for {self.seconds:.0f} s, without pausing anything.", *lines, *self.advice],
            Table(["Model", "Instances", "State", "Seen"], rows) if rows else None,
            [each for each in stacks if each[1]],
        )

    def _named(self, model: str, server_pid: int) -> str:
        return f"{model} (server {server_pid})" if len(self.servers) > 1 else model


def _rank(each: Instance) -> tuple[int, bool, str, str]:
    return ("stuck", "busy", "idle").index(each.state), each.is_calling, each.model, each.instance


def _question(group: list[Instance]) -> Question:
    first = group[0]
    who = repr(first.model) if len(group) == 1 else f"{first.model!r} ({len(group)} instances)"
    says = f"{who} is {first.state}{f' at {first.place}' if first.place else ''}"
    about = f"a hang in {first.model!r}"
    if first.state == "stuck":
        return Question(about, "fault", f"{says}, in a BLS call" if first.is_calling else says)
    if any(each.may_never_end for each in group):
        doubt = "and was not seen to finish" if first.state == "busy" else "but a hang in it might not show"
        return Question(about, "not-seen", f"{says}, {doubt}")
    return Question(about, "clear", says)


def _detail(each: Instance) -> str:
    return f"{each.place}  `{each.code}`  {each.why}" if each.code else f"{each.place} {each.why}".strip()


def _names(group: list[Instance]) -> str:
    more = f" and {len(group) - _MOST_NAMES} more" if len(group) > _MOST_NAMES else ""
    return ", ".join(each.instance for each in group[:_MOST_NAMES]) + more


def _only(models: Sequence[str]) -> str | None:
    return models[0] if len(models) == 1 else None
