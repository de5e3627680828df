"""Send distinct inputs alone, alone again, and then in company: as concurrent requests and as one batch."""

import contextlib
import itertools
import random
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from tritonclient.grpc.model_config_pb2 import ModelConfig, ModelInstanceGroup

from triton_casebook.answers import measures
from triton_casebook.answers.asking import Asker, Inputs, Reply, SequenceAsker, StreamAsker
from triton_casebook.answers.checker import Comparison
from triton_casebook.answers.counters import growth, joins_requests, read_counters
from triton_casebook.answers.measures import Answer, Measures
from triton_casebook.answers.turns import Turn, form, in_company, of_one_form
from triton_casebook.configs.tensors import protocol_type
from triton_casebook.load.messages import as_bytes, digest_of
from triton_casebook.load.recorder import ANSWERED, may_go_on, outcome_of
from triton_casebook.runs import Evidence
from triton_casebook.runs.trial import ERROR
from triton_casebook.runs.watch import watched
from triton_casebook.servers import Triton

MOST_INPUTS = 24
_IN_COMPANY = 250  # requests
_MOST_ROWS, _BATCH_BYTES, _KEPT_BYTES = 32, 2**20, 2**28
_MOST_AT_ONCE = {"unary": 64, "streams": 64, "sequences": 4}  # each sequence takes a slot
_MOST_REFUSALS, _DIFFERENT_ANSWERS = 2, 8
_MARGIN = 4  # times what a turn should take
_GPU_BACKENDS = ("tensorrtllm", "vllm", "fastertransformer")


@dataclass(frozen=True)
class Load:
    """No more than ``requests`` are sent, and none after ``seconds``. A sequence counts as one."""

    requests: int = 2000
    concurrency: int = 8
    seconds: float = 15
    wait: float = 10
    """The least time that an answer is given."""
    past: str = ""
    """The load goes on past errors that match this."""
    is_made_up: bool = False
    """The model may rightly refuse the inputs."""
    fresh: Callable[[Inputs], Inputs] = lambda inputs: inputs
    """Changes a request by no more than rounding does, to get it past a cache."""
    new_id: Callable[[], int | str] | None = None
    """Of a sequence, for a model that takes them."""


def compare_answers(server: Triton, model: str, inputs: Sequence[Inputs], load: Load) -> Evidence:
    """``inputs`` have one row each, and are numbered from 1. ``judge_answers`` reads the evidence."""
    return compare(server, server.configs(model), [inputs], load)


def compare(
    server: Triton,
    configs: Sequence[ModelConfig],
    lists: Sequence[Sequence[Inputs]],
    load: Load,
    version: str = "",
) -> Evidence:
    """``configs`` are the model's and its steps'. Later ``lists`` of inputs are tried, and numbered on,
    while the answers so far are too much alike."""
    with asker_for(server, configs, load, version) as asker:
        experiment = _Experiment(server, configs, asker, load)
        with watched(min(load.requests, _IN_COMPANY + 3 * MOST_INPUTS), experiment.so_far) as advance:
            return experiment.run(lists, advance)


def asker_for(server: Triton, configs: Sequence[ModelConfig], load: Load, version: str = "") -> Asker:
    if load.new_id:
        return SequenceAsker(server, configs[0].name, load.new_id)
    is_streamed = any(config.model_transaction_policy.decoupled for config in configs)
    return (StreamAsker if is_streamed else Asker)(server, configs[0].name, version)


def may_use_gpu(configs: Sequence[ModelConfig]) -> bool:
    kinds = {group.kind for each in configs for group in each.instance_group}
    return bool(kinds - {ModelInstanceGroup.KIND_CPU}) or any(
        each.backend in _GPU_BACKENDS for each in configs
    )


class _Over(Exception):
    """A request failed, or the bounds are reached."""


class _Experiment:
    def __init__(self, server: Triton, configs: Sequence[ModelConfig], asker: Asker, load: Load) -> None:
        self._server, self._configs, self._asker, self._load = server, configs, asker, load
        config = configs[0]
        self._measures = Measures(
            [each.name for each in config.output], asker.kind, config.max_batch_size > 0
        )
        self._inputs: dict[int, Inputs] = {}
        self._sizes: dict[int, int] = {}
        self._answers: list[Answer] = []
        self._turns: list[tuple[str, Turn]] = []
        self._sent, self._latencies = 0, list[float]()
        self._shuffled = random.Random(0).sample
        self._facts = _facts(server, configs, asker.kind, load)
        takes_rows = asker.kind == "unary" and not any(each.is_shape_tensor for each in config.input)
        self._most_rows = min(config.max_batch_size, _MOST_ROWS) if takes_rows else 0
        self._measured: tuple[int, Any] = (-1, None)

    def so_far(self) -> pd.DataFrame:
        return self._measures.rows(self._answers)

    def run(self, lists: Sequence[Sequence[Inputs]], advance: Callable[[int], None]) -> Evidence:
        self._advance = advance
        before = read_counters(self._server, self._configs)
        with contextlib.suppress(_Over):
            self._choose(lists)
            self._alone(measures.AGAIN, self._shuffled(list(self._inputs), len(self._inputs)))
            if not self._look_for_state():
                self._in_company()
                if self._asker.kind == "unary":
                    self._alone(measures.AFTERWARDS, list(self._inputs))
                self._confirm()
                self._look_for_state()
        hits = growth(before, read_counters(self._server, self._configs), "hits")
        self._facts["cache_hits"] = sum(hits.values())
        return self._evidence()

    def _evidence(self) -> Evidence:
        if self._measured[0] != len(self._answers):
            self._measured = len(self._answers), self._measures.history(self._answers)
        history, outputs = self._measured[1]
        declared = self._facts["outputs"]
        return Evidence(
            history, "answers", self._facts | {"outputs": [each | outputs[each["name"]] for each in declared]}
        )

    @property
    def _latency(self) -> float:
        return statistics.median(self._latencies) if self._latencies else 0.0

    @property
    def _budget(self) -> float:
        """The seconds for a model that shows nothing. The rest are for confirming what does show."""
        share = 0.6 * self._load.seconds
        return min(share, max(1.0, 12 * self._latency)) if self._asker.kind == "streams" else share

    def _send(self, phase: str, turn: Turn, **labels: Any) -> list[Reply]:
        load, asker = self._load, self._asker
        if (
            self._sent + len(turn) > load.requests
            or asker.now() > load.seconds
            or asker.kept_bytes > _KEPT_BYTES
        ):
            raise _Over
        wait = max(load.wait, _MARGIN * max(self._latencies, default=0) * sum(map(len, turn)))
        replies = asker.ask([load.fresh(self._joined(rows)) for rows in turn], wait)
        for rows, reply in zip(turn, replies, strict=True):
            sent = {"request": self._sent, "turn": len(self._turns), "phase": phase, "in_flight": len(turn)}
            for row, number in enumerate(rows):
                about = {"rows": len(rows), "row": row, "input": number, "input_bytes": self._sizes[number]}
                self._answers.append(Answer(sent | about | labels, reply))
            self._sent += 1
        self._turns.append((phase, turn))
        self._advance(self._sent)
        if len(turn) == len(turn[0]) == 1 and replies[0].status == ANSWERED:
            self._latencies.append(replies[0].done_s - replies[0].sent_s)
        may_be_refused = phase == measures.ONE_BATCH or (phase == measures.ALONE and load.is_made_up)
        for reply in replies:
            is_refusal = may_be_refused and outcome_of(reply.status) == ERROR
            if not (is_refusal or may_go_on(reply.status, reply.detail, load.past)):
                raise _Over
        return replies

    def _joined(self, rows: Sequence[int]) -> Inputs:
        first = self._inputs[rows[0]]
        if len(rows) == 1:
            return first
        return {name: np.concatenate([self._inputs[row][name] for row in rows]) for name in first}

    def _alone(self, phase: str, numbers: Sequence[int]) -> None:
        for number in numbers:
            self._send(phase, [[number]])

    def _choose(self, lists: Sequence[Sequence[Inputs]]) -> None:
        """The first pass. It keeps the distinct inputs that the model takes, as many as there is time for."""
        wanted = min(MOST_INPUTS, max(2, self._load.requests // 6))
        seen: set[object] = set()
        digests: set[str] = set()
        start = 1
        for candidates in lists:
            taken = refused = 0
            for number, inputs in enumerate(candidates, start):
                if refused == _MOST_REFUSALS or taken == wanted or self._has_enough():
                    break
                if (key := (form(inputs), digest_of(inputs))) in seen:
                    continue
                seen.add(key)
                self._inputs[number] = inputs
                self._sizes[number] = sum(map(len, map(as_bytes, inputs.values())))
                if self._send(measures.ALONE, [[number]])[0].status == ANSWERED:
                    taken += 1
                    digests.add(self._measures.digest(self._answers[-1]))
                else:
                    refused += 1
                    del self._inputs[number]
            if len(digests) >= min(_DIFFERENT_ANSWERS, wanted):
                break
            start += len(candidates)
        if not self._inputs:
            raise _Over

    def _has_enough(self) -> bool:
        """The first pass gets a quarter of the time, and a third of the requests."""
        count = len(self._inputs)
        is_late = self._asker.now() > (self._budget if count > 2 else self._load.seconds) / 4
        return count > 1 and (is_late or self._sent >= self._load.requests / 3)

    def _in_company(self) -> None:
        load, groups, count = self._load, of_one_form(self._inputs), len(self._inputs)
        self._facts["most_alike"] = len(groups[0])
        # As many as a model that runs them one by one could finish in half of the time.
        affordable = int(load.seconds / 2 / max(self._latency, 1e-6))
        at_once = min(load.concurrency, affordable, load.requests // 3, _MOST_AT_ONCE[self._asker.kind])
        row_bytes = max(*(self._sizes[each] for each in self._inputs), self._asker.kept_bytes // count, 1)
        most_rows = min(self._most_rows, max(2, min(_BATCH_BYTES // row_bytes, affordable // 4)))

        before = read_counters(self._server, self._configs)
        last = min(self._sent + _IN_COMPANY, load.requests - count)
        afterwards = self._latency * count if self._asker.kind == "unary" else 0
        takes_rows = True
        for place, (phase, turn) in enumerate(in_company(groups, at_once, most_rows)):
            is_basic = most_rows > 1 and place < 4
            until = load.seconds - self._latency * sum(map(len, turn)) if is_basic else self._budget
            if self._sent + len(turn) > last or (place and self._asker.now() + afterwards > until):
                break
            if phase == measures.TOGETHER or takes_rows:
                replies = self._send(phase, turn)
                takes_rows &= may_go_on(replies[0].status, replies[0].detail, load.past)
        joined = growth(before, read_counters(self._server, self._configs), "joined")
        batchers = [config.name for config in self._configs if joins_requests(config)]
        self._facts["never_batched"] = [name for name in batchers if joined.get(name, 1) < 1]

    def _confirm(self) -> None:
        """A model that seldom samples looks like one that company disturbs. More of both tells them apart."""
        while turns := Comparison(self._evidence()).unconfirmed_turns():
            began = self._asker.now()
            for number in itertools.islice(itertools.cycle(self._shuffled(turns, len(turns))), 8):
                phase, turn = self._turns[number]
                suspects = list(dict.fromkeys(each for rows in turn for each in rows))
                self._alone(measures.AFTERWARDS, suspects[:1])
                self._send(phase, turn)
                self._alone(measures.AFTERWARDS, suspects[1:] or suspects)
                if self._asker.now() > began + 1:
                    break

    def _look_for_state(self) -> bool:
        """Where an answer varies alone: does it follow what was sent before it? Returns whether it does."""
        varied = [each for each in Comparison(self._evidence()).varied_inputs() if each in self._inputs]
        if not varied or "state_tested" in self._facts:
            return False
        subject = min(varied, key=self._sizes.__getitem__)
        pair, period = self._likeliest_to_linger(subject), self._period()
        self._facts["state_tested"] = False
        if len(pair) < 2 or not period:
            return False
        # If it began to vary only after batches, their other rows may be what lingers.
        has_batched = any(each.labels["rows"] > 1 and each.reply.status == ANSWERED for each in self._answers)
        rows = 2 if has_batched else 1
        self._send(measures.AFTER_ANOTHER, [[subject]], after=0)
        slowest, times = 0.0, [0, 0]
        for choice in measures.BEFORE:
            began = self._asker.now()
            for _ in range(period - 1):
                self._send(measures.AFTER_ANOTHER, [[pair[choice]] * rows])
            slowest = max(slowest, self._asker.now() - began)
            times[choice] += 1
            time.sleep(slowest * (times[choice] % 2))  # or a clock would follow the slower input
            self._send(measures.AFTER_ANOTHER, [[subject]], after=pair[choice])
        self._facts["state_tested"] = True
        return Comparison(self._evidence()).keeps_state()

    def _likeliest_to_linger(self, subject: int) -> list[int]:
        """Two inputs: with optional tensors, large, and if possible of different sizes."""
        ranks = {each: (each != subject, len(inputs)) for each, inputs in self._inputs.items()}
        first, *rest = sorted(ranks, key=lambda each: (ranks[each], self._sizes[each]), reverse=True)
        shorter = [
            each for each in rest if ranks[each] == ranks[first] and self._sizes[each] < self._sizes[first]
        ]
        return [first, *shorter, *rest][:2]

    def _period(self) -> int:
        """The requests from one repeat to the next. Instances take turns, and each should meet the same."""
        instances = max(sum(group.count for group in config.instance_group) for config in self._configs) or 1
        seconds = (self._load.seconds - self._asker.now()) / 1.6  # the pauses take the rest
        room = min(self._load.requests - self._sent - 1, seconds / max(self._latency, 1e-6))
        periods = [
            count for count in range(2, 13) if count % instances == 0 and count * len(measures.BEFORE) <= room
        ]
        return min(periods, key=lambda count: abs(count - 4), default=0)


def _facts(server: Triton, configs: Sequence[ModelConfig], kind: str, load: Load) -> dict[str, Any]:
    config = configs[0]
    return {
        "model": config.name,
        "kind": kind,
        "outputs": [
            {
                "name": each.name,
                "type": protocol_type(each.data_type),
                "dims": list(each.dims),
            }
            for each in config.output
        ],
        "max_batch_size": config.max_batch_size,
        "is_ragged": any(each.allow_ragged_batch for each in config.input),
        "has_shapes": not (kind == "streams" and server.endpoint.is_http),
        "is_made_up": load.is_made_up,
        "may_use_gpu": may_use_gpu(configs),
        "has_python_state": any(
            each.sequence_batching.state and each.backend == "python" for each in configs
        ),
    }
