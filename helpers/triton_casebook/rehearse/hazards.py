"""For each finding of ``check`` that stand-ins can show, the load that provokes it."""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from triton_casebook.checking.checker import CheckResult
from triton_casebook.checking.pruning import prune
from triton_casebook.checking.streams import queue_policies, stream_takers
from triton_casebook.configs.findings import Finding, listed
from triton_casebook.configs.flow import DEADLOCK_ERROR, Flow
from triton_casebook.rehearse.answers import Question, build, largest_tensor_bytes
from triton_casebook.rehearse.loads import Load
from triton_casebook.rehearse.releases import can_show
from triton_casebook.rehearse.stand_ins import StandIns
from triton_casebook.versions import Version

MISSING_INPUT = r"missing required input|expected (number of inputs|\d+ inputs)"
QUEUE_FULL = "Exceeds maximum queue size"
_MOST_QUESTIONS = 8
_MOST_PILED_UP, _MOST_PILED_BYTES = 2000, 256 * 2**20


@dataclass(frozen=True)
class Hazard:
    finding: Finding
    name: str
    load: Load
    steering: str = ""
    """How the load steers timing, if it does."""
    paused_load: Load | None = None
    """The shorter load that will do where the pause holds the race open."""

    @property
    def code(self) -> str:
        return self.finding.code

    @property
    def is_race(self) -> bool:
        return self.code == "join-race"

    @property
    def may_end_the_server(self) -> bool:
        return self.code == "nested-output-subset" or self.load.may_hang


@dataclass(frozen=True)
class Survey:
    """Stand-ins, and what ``check`` makes of them. ``outputs`` are those that the client asks for."""

    stand_ins: StandIns
    checked: CheckResult
    outputs: tuple[str, ...] = ()
    limit: int | None = None
    release: Version | None = None
    """The one that will run them, if it is known. It may lack a hazard that the reader's has."""

    def on(self, release: Version) -> "Survey":
        """A setting that the reader's own release refuses stays in, for Triton to meet."""
        is_too_new = any(finding.code == "newer-field" for finding in self.refusals)
        stand_ins = self.stand_ins if is_too_new else self.stand_ins.on(release)
        return dataclasses.replace(self, stand_ins=stand_ins, release=release)

    @property
    def provokable(self) -> list[Finding]:
        """The errors and warnings of a kind that has a load, whichever release runs."""
        return [each for each in self.checked.findings if each.severity != "info" and each.code in _PROVOKERS]

    def found(self, code: str) -> list[Finding]:
        return [each for each in self.provokable if each.code == code and can_show(self.release, each)]

    @property
    def refusals(self) -> list[Finding]:
        """The errors for which Triton will not load the repository."""
        return refusals_in(self.checked)

    def hazards(self) -> list[Hazard]:
        """Those that a request to the top model can meet, with the ones that may end a server last."""
        codes = ["ordered-decoupled-hang"] if self.found("ordered-decoupled-hang") else _PROVOKERS
        found: dict[str, Hazard] = {}
        for finding in (each for code in codes for each in self.found(code)):
            if hazard := _PROVOKERS[finding.code](self, finding):
                found.setdefault(hazard.name, hazard)
        return list(found.values())

    def is_pruned_wrongly(self, outputs: Sequence[str], name: str | None = None) -> bool:
        """Whether a request for these outputs loses a step that it needs, at any depth."""
        config = self.stand_ins.configs[name or self.stand_ins.name]
        if not config.ensemble_scheduling.step:
            return False
        flow = Flow.of(config)
        pruning = prune(flow, outputs or flow.outputs)
        steps = [flow.steps[index] for index in pruning.needed]
        return bool(pruning.lost) or any(self.is_pruned_wrongly(list(s.writes), s.model) for s in steps)

    def sound_outputs(self) -> list[tuple[str, ...]]:
        """Choices of outputs that should work: the reader's, all of them, and each alone."""
        names = dict.fromkeys(tensor.name for tensor in self.stand_ins.top.output)
        singles = [(name,) for name in names] if len(names) > 1 and not self.outputs else []
        choices = dict.fromkeys([self.outputs, (), *singles[:_MOST_QUESTIONS]])
        return [outputs for outputs in choices if not self.is_pruned_wrongly(outputs)]

    @cached_property
    def _bounds(self) -> list[int]:
        """The queues and limits that a stream can fill."""
        takers = [taker.model.config for each in self.checked.ensembles for taker in stream_takers(each)]
        sizes = [policy.max_queue_size for config in takers for policy in queue_policies(config)]
        hanging = [self.stand_ins.configs[each.model] for each in self.found("inflight-limit-hang")]
        return list(filter(None, [*sizes, *(c.ensemble_scheduling.max_inflight_requests for c in hanging)]))

    @cached_property
    def streams_overflow(self) -> bool:
        """Whether the stand-ins' usual streams would fill one."""
        return bool(self._bounds) and min(self._bounds) < len(build(self.stand_ins, "", Question(), 0)[1])

    @property
    def in_flight(self) -> int:
        """How many requests at once are sure to be taken."""
        queues = [policy for config in self.stand_ins.plain.values() for policy in queue_policies(config)]
        is_bounded = any(queue.max_queue_size or queue.default_timeout_microseconds for queue in queues)
        return 1 if is_bounded or self._bounds else 4

    def load(self, questions: Sequence[Question], total: int, **settings: object) -> Load:
        """A load that looks past the faults that other trials are there to show."""
        if self.streams_overflow:
            questions = [dataclasses.replace(each, send=each.send or (1,)) for each in questions]
        racers = {number for each in self.found("join-race") for number in _racers(self.stand_ins, each)}
        may_shuffle = bool(self.found("shuffled-responses"))
        tolerant = Load(questions, total, racers=tuple(sorted(racers)), may_shuffle=may_shuffle)
        return dataclasses.replace(tolerant, **settings)  # type: ignore[arg-type]

    def ordinary_load(self) -> Load | None:
        """Requests that should all get the right answer. ``None`` if there is no such request."""
        stand_ins, choices = self.stand_ins, self.sound_outputs()
        if not choices or self.found("ordered-decoupled-hang"):
            return None
        questions = [Question(outputs) for outputs in choices]
        if omitted := self._safe_to_omit():
            questions.append(Question(choices[0], omitted))
        if (
            all(config.max_batch_size > 1 for config in stand_ins.configs.values())
            and not stand_ins.has_sequences
        ):
            questions.append(Question(choices[0], batch=2))
        length = 3 if stand_ins.has_sequences else 1
        total = max(len(questions), (12 if stand_ins.is_streamed else 48) // length)
        if self.found("join-race"):  # each is slow under the pause, and a few may be set aside
            total = 4 * max(len(questions), 3)
        return self.load(
            questions,
            length * total,
            in_flight=1 if stand_ins.has_sequences else self.in_flight,  # there may be only one slot
            sequence_length=length,
            uneven=stand_ins.is_streamed,
        )

    def _safe_to_omit(self) -> tuple[str, ...]:
        """The optional inputs, unless a step needs one or would be left with no input at all."""
        top = self.stand_ins.top
        optional = {tensor.name for tensor in top.input if tensor.optional}
        readers = [set(step.input_map.values()) for step in top.ensemble_scheduling.step]
        readers.append({tensor.name for tensor in top.input})
        if self.found("optional-feeds-required") or any(reads <= optional for reads in readers):
            return ()
        return tuple(sorted(optional))

    def title(self, words: str, finding: Finding) -> str:
        return words if finding.model == self.stand_ins.name else f"{words} in '{finding.model}'"


def refusals_in(checked: CheckResult) -> list[Finding]:
    return [finding for finding in checked.errors if finding.code not in _PROVOKERS]


def _subsets(survey: Survey, finding: Finding) -> Hazard | None:
    if finding.model != survey.stand_ins.name:
        return None  # what an outer ensemble asks of it is a nested-output-subset finding
    is_nested = finding.code == "nested-output-subset"
    choices = [survey.outputs] if survey.outputs else [*[()] * is_nested, *finding.subsets]
    questions = [Question(outputs) for outputs in choices if survey.is_pruned_wrongly(outputs)]
    if not questions:
        return None
    questions = questions[:_MOST_QUESTIONS]
    is_streamed = survey.stand_ins.is_streamed
    in_flight = 1 if is_nested or is_streamed else survey.in_flight
    load = survey.load(questions, max(20, 3 * len(questions)), in_flight=in_flight, may_be_silent=is_streamed)
    return Hazard(finding, "nested output subset" if is_nested else "output subsets", load)


def _join_race(survey: Survey, finding: Finding) -> Hazard | None:
    if survey.is_pruned_wrongly(()):
        return None  # every request fails with the same message, so the race cannot be told apart
    pairs = list(itertools.combinations(_racers(survey.stand_ins, finding), 2))[:_MOST_QUESTIONS]
    load = survey.load([Question()], 300, together=pairs, racers=(), seconds=20, enough_faults=10)
    in_flight = 1 if survey.stand_ins.is_streamed else survey.in_flight
    join = Flow.of(survey.stand_ins.configs[finding.model]).label(finding.steps[0])
    return Hazard(
        finding,
        survey.title(f"join race at {join}", finding),
        load,
        "two branches are held until the same instant",
        dataclasses.replace(load, total=27, in_flight=in_flight),
    )


def _racers(stand_ins: StandIns, finding: Finding) -> list[int]:
    """The stand-ins, by number, that end the branches of a join."""
    flow = Flow.of(stand_ins.configs[finding.model])
    join, *racers = finding.steps
    joined = set(flow.steps[join].reads.values())
    last = [
        _last_to_finish(stand_ins, step.model, next(key for key, t in step.writes.items() if t in joined))
        for step in (flow.steps[racer] for racer in racers)
    ]
    return [stand_ins.specs[name]["number"] for name in last]


def _last_to_finish(stand_ins: StandIns, model: str, output: str) -> str:
    """The plain model that writes ``output``: ``model`` itself, or a step within it."""
    while model not in stand_ins.plain:
        flow = Flow.of(stand_ins.configs[model])
        step = flow.steps[flow.writer[output]]
        model, output = step.model, next(key for key, tensor in step.writes.items() if tensor == output)
    return model


def _shuffle(survey: Survey, finding: Finding) -> Hazard | None:
    if survey.is_pruned_wrongly(()) or survey.streams_overflow:
        return None
    load = survey.load([Question()], 12, uneven=True, may_shuffle=False)
    return Hazard(finding, "shuffled responses", load, "some responses take up to 12 ms longer than others")


def _optional_input(survey: Survey, finding: Finding) -> Hazard | None:
    if finding.model != survey.stand_ins.name or survey.is_pruned_wrongly(()):
        return None
    findings = [each for each in survey.found(finding.code) if each.model == finding.model]
    names = list(dict.fromkeys(each.tensors[0] for each in findings))[:_MOST_QUESTIONS]
    questions = [Question(omitted=(name,)) for name in names]
    load = survey.load(questions, 10, signature=f"{MISSING_INPUT}|{DEADLOCK_ERROR}")
    return Hazard(finding, "optional input left out", load)


def _batch_of_two(survey: Survey, finding: Finding) -> Hazard | None:
    top = survey.stand_ins.top
    has_open_batch = not top.max_batch_size and any(tensor.dims[0] == -1 for tensor in top.input)
    if not (top.max_batch_size > 1 or has_open_batch) or survey.is_pruned_wrongly(()):
        return None
    load = survey.load([Question(batch=2)], 10, signature="unexpected shape|must specify batch-size 1")
    return Hazard(finding, "batch of two at a step that does not batch", load)


def _message_size(survey: Survey, finding: Finding) -> Hazard | None:
    stand_ins = survey.stand_ins
    if finding.model != stand_ins.name or survey.is_pruned_wrongly(survey.outputs):
        return None  # tensors between steps cross no gRPC hop
    question = Question(
        survey.outputs, batch=1 if stand_ins.has_sequences else stand_ins.top.max_batch_size or 1
    )
    load = survey.load([question], 2, signature="larger than max", limit=survey.limit)
    return Hazard(finding, "full batch over the limit", load)


def _ordered_hang(survey: Survey, finding: Finding) -> Hazard | None:
    if survey.is_pruned_wrongly(()):
        return None
    load = survey.load([Question()], 2, may_hang=True)
    return Hazard(finding, survey.title("hang of an ordered stream", finding), load)


def _inflight_hang(survey: Survey, finding: Finding) -> Hazard | None:
    config = survey.stand_ins.configs[finding.model]
    room = 2 * config.ensemble_scheduling.max_inflight_requests
    return _pile_up(survey, finding, "hang at the in-flight limit", finding.steps[1], room)


def _queue_overflow(survey: Survey, finding: Finding) -> Hazard | None:
    step = finding.steps[0]
    configs = [survey.stand_ins.plain[name] for name in _models_of(survey.stand_ins, finding.model, step)]
    room = max(policy.max_queue_size for config in configs for policy in queue_policies(config))
    label = Flow.of(survey.stand_ins.configs[finding.model]).label(step)
    if finding.code == "step-queue-full":
        return _pile_up(survey, finding, f"stream into the full queue of {label}", step, room)
    return _pile_up(survey, finding, f"requests into the full queue of {label}", step, room)


def _pile_up(survey: Survey, finding: Finding, name: str, step: int, room: int) -> Hazard | None:
    """Hold one step, while more comes to it than ``room`` and its instances take: a stream, or a crowd."""
    stand_ins = survey.stand_ins
    held = _models_of(stand_ins, finding.model, step)
    plain = [stand_ins.plain[each] for each in held]
    amount = room + 8 + 3 * max(c.instance_group[0].count * max(c.max_batch_size, 1) for c in plain)
    is_too_much = amount > _MOST_PILED_UP or amount * largest_tensor_bytes(stand_ins) > _MOST_PILED_BYTES
    if is_too_much or survey.is_pruned_wrongly(()):
        return None
    seconds = 0.2 + amount / 1000
    numbers = tuple(stand_ins.specs[each]["number"] for each in held)
    settings = {"held": numbers, "held_seconds": seconds, "may_hang": True, "signature": QUEUE_FULL}
    before = Flow.of(stand_ins.configs[finding.model]).upstream([step]) - {step}
    feeding = [
        stand_ins.specs[each] for at in sorted(before) for each in _models_of(stand_ins, finding.model, at)
    ]
    if source := next((spec for spec in feeding if spec["decoupled"]), None):
        load = survey.load([Question(send=(amount, source["number"]))], 1, **settings)
        steering = f"'{source['name']}' streams {amount:,} responses"
    elif stand_ins.is_streamed or stand_ins.has_sequences:
        return None
    else:
        if finding.code == "queue-full-hang":
            settings |= {"signature": DEADLOCK_ERROR, "refusal": QUEUE_FULL}
        load = survey.load([Question()], amount, in_flight=amount, **settings)
        steering = f"{amount:,} requests are sent at once"
    steering += f", while {listed(held)} is held for {seconds:.1f} s"
    return Hazard(finding, survey.title(name, finding), load, steering)


def _models_of(stand_ins: StandIns, ensemble: str, step: int) -> list[str]:
    """The plain models that do a step's work."""
    model = stand_ins.configs[ensemble].ensemble_scheduling.step[step].model_name
    if model in stand_ins.plain:
        return [model]
    inner = range(len(stand_ins.configs[model].ensemble_scheduling.step))
    return [name for index in inner for name in _models_of(stand_ins, model, index)]


_PROVOKERS: dict[str, Callable[[Survey, Finding], Hazard | None]] = {
    "output-subset": _subsets,
    "join-race": _join_race,
    "shuffled-responses": _shuffle,
    "optional-feeds-required": _optional_input,
    "unbatched-step": _batch_of_two,
    "rank-between-steps": _batch_of_two,
    "message-size": _message_size,
    "step-queue-full": _queue_overflow,
    "queue-full-hang": _queue_overflow,
    "inflight-limit-hang": _inflight_hang,
    "ordered-decoupled-hang": _ordered_hang,
    "nested-output-subset": _subsets,
}
