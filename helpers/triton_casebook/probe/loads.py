"""The bounded loads that ``probe --load`` and ``bisect --repo`` send to a user's model."""

import itertools
from dataclasses import dataclass

from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.checking.pruning import proper_subsets
from triton_casebook.configs.flow import DEADLOCK_ERROR, Flow
from triton_casebook.errors import NotRunnable
from triton_casebook.load import Calls
from triton_casebook.load.cores import cores_fact
from triton_casebook.probe import sequences, sizing, streams
from triton_casebook.probe.bounds import Bounds
from triton_casebook.probe.checkers import KNOWN_ERRORS
from triton_casebook.probe.counters import cache_hits
from triton_casebook.probe.findings import ANSWERS, DEADLOCK, ORDER, SIZE, SUBSETS
from triton_casebook.probe.requests import asked_for, has_cache, is_decoupled, latency_fact, requests_for
from triton_casebook.probe.sizing import TRIES_PAST_A_RACE
from triton_casebook.runs import Evidence
from triton_casebook.runs.trial import OK
from triton_casebook.servers import Triton
from triton_casebook.versions import KNOWN_FAULTS

_MOST_SUBSETS = 64
_FIRST_REQUESTS = 20


@dataclass(frozen=True)
class Loads(Bounds):
    """Each method is a workload. None sends more than ``requests``, or goes on past ``seconds``.

    ``latency`` is how long one request takes, where that is known. Deadlines follow it.
    """

    def does_not_apply(self, trial: str, configs: list[ModelConfig]) -> str | None:
        """Why the first of ``configs`` cannot have the fault that ``trial`` looks for."""
        config = configs[0]
        if trial == ANSWERS:
            return None
        if trial == ORDER:
            in_order = "the model is not decoupled, so Triton itself keeps a stream's responses in order"
            return None if is_decoupled(configs) or self.counter else in_order
        if trial != SIZE and not config.ensemble_scheduling.step:
            return "the model is not an ensemble"
        if is_decoupled(configs):
            return "the model is decoupled, so it takes only streams"
        return "the ensemble has one output" if trial == SUBSETS and len(config.output) < 2 else None

    def _configs(self, server: Triton, trial: str) -> list[ModelConfig]:
        configs = server.configs(self.model)
        if reason := self.does_not_apply(trial, configs):
            raise NotRunnable(reason)
        return configs

    def responses(self, server: Triton, latency: float | None = None) -> Evidence:
        """The first load: is each request answered, with all that it asked for, and how soon?"""
        configs = server.configs(self.model)
        if is_decoupled(configs):
            return streams.whole_streams(server, self, self.first_wait(latency), self.requests)
        config = configs[0]
        is_ensemble = bool(config.ensemble_scheduling.step)  # its heavier load is the deadlock trial
        total = min(self.requests, _FIRST_REQUESTS) if is_ensemble else self.requests
        requests = requests_for(configs, self.input_data, total)
        alone = min(total, _FIRST_REQUESTS)
        settings = {"past": KNOWN_ERRORS, **asked_for(config)}
        with Calls(server, total) as calls:
            first_wait = self.first_wait(latency)
            calls.drive(
                requests, alone, seconds=self.seconds / 3, call_seconds=first_wait, in_flight=1, **settings
            )
            facts = latency_fact(calls.history())
            if total > alone and (calls.history()["outcome"] == OK).all():
                at_once = self.in_flight(facts["latency_seconds"])
                calls.drive(
                    requests[alone:] + requests[:alone],
                    total - alone,
                    at_once,
                    seconds=self.seconds * 2 / 3,
                    call_seconds=self.wait(facts["latency_seconds"], at_once),
                    in_flight=at_once,
                    **settings,
                )
        return Evidence(calls.history(), facts=facts)

    def afterwards(self, server: Triton, latency: float | None = None) -> Evidence:
        """The first request again, with time for all that the load may have left in the queue."""
        configs, wait = server.configs(self.model), self.wait(latency, self.in_flight(latency) + 1)
        if is_decoupled(configs):
            return streams.whole_streams(server, self, wait, most=1)
        with Calls(server, 1) as calls:
            calls.ask(requests_for(configs, self.input_data, 1)[0], wait, **asked_for(configs[0]))
        return Evidence(calls.history())

    def order(self, server: Triton, latency: float | None = None) -> Evidence:
        return streams.order(server, self, latency, is_decoupled(self._configs(server, ORDER)))

    def in_sequences(self, server: Triton, latency: float | None = None) -> Evidence:
        return sequences.whole_sequences(server, self, latency)

    def deadlock(self, server: Triton, latency: float | None = None) -> Evidence:
        """Half of the load goes one request at a time, which on a small machine shows the race best."""
        configs = self._configs(server, DEADLOCK)
        hits_before = cache_hits(server, configs)
        halves = [(1, (self.requests + 1) // 2), (self.in_flight(latency), self.requests // 2)]
        with Calls(server, self.requests) as calls:
            for level, total in halves[: self.requests]:
                requests = requests_for(configs, self.input_data, total, must_run=True)
                if not calls.drive(
                    requests,
                    len(requests) if has_cache(configs) else total,
                    level,
                    seconds=self.seconds / 2,
                    call_seconds=self.wait(latency, level),
                    past=DEADLOCK_ERROR,
                    in_flight=level,
                    **asked_for(configs[0]),
                ):
                    break
        history = calls.history()
        has_join = any(len(parents) > 1 for each in configs for parents in Flow.of(each).parents)
        may_race = has_join and KNOWN_FAULTS["join-race"].affects(server.release)
        facts = {"cache_hits": cache_hits(server, configs) - hits_before, "may_race": may_race}
        return Evidence(history, facts=facts | (cores_fact(server, history) if may_race else {}))

    def subsets(self, server: Triton, latency: float | None = None) -> Evidence:
        """Each subset is tried again for as long as it may only have met the join race."""
        config = self._configs(server, SUBSETS)[0]
        outputs = tuple(output.name for output in config.output)
        if self.requests < TRIES_PAST_A_RACE:
            raise NotRunnable(f"a subset needs up to {TRIES_PAST_A_RACE} requests. Raise --requests")
        worth_trying = list(itertools.islice(proper_subsets(outputs), _MOST_SUBSETS))
        with Calls(server, len(worth_trying)) as calls:
            for subset in worth_trying[: self.requests // TRIES_PAST_A_RACE]:
                # Only the ensemble's own cache matters: steps are pruned before any of them runs.
                request = requests_for([config], self.input_data, 1, subset, must_run=True)[0]
                for _ in range(TRIES_PAST_A_RACE):
                    call = calls.ask(request, self.first_wait(latency), **asked_for(config, subset))
                    if DEADLOCK_ERROR not in call.detail:
                        break
                if not call.lets_go_on(DEADLOCK_ERROR) or calls.now() > self.seconds:
                    break
        # If any subset fails, a single output does, and those come first.
        facts = {
            "possible_subsets": 2 ** len(outputs) - 2,
            "fewest_subsets": min(len(outputs), len(worth_trying)),
        }
        return Evidence(calls.history(), "subsets", facts)

    def size(self, server: Triton, latency: float | None = None) -> Evidence:
        self._configs(server, SIZE)
        return sizing.largest_message(server, self, self.first_wait(latency))
