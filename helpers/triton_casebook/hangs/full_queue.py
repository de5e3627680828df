"""Stream a document's pieces into a step with a short queue, and see whether Triton forgets the request."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from triton_casebook.errors import CasebookError, NotRunnable
from triton_casebook.hangs.signs import vital_signs
from triton_casebook.load import Script, Streams, infer_request
from triton_casebook.load.streams import serialiser
from triton_casebook.runs import Evidence
from triton_casebook.runs.checkers import error_matching, in_turn, matching, with_doubt, with_faults
from triton_casebook.runs.trial import OK, UNFINISHED
from triton_casebook.servers import Models, Triton
from triton_casebook.versions import KNOWN_FAULTS

REFUSAL = "Exceeds maximum queue size"
_MOST_PIECES = 64
_QUIET_SECONDS = 0.8  # with a queue policy, the batcher may idle for half a second between two runs
_PATIENCE_SECONDS = 30.0
_LATER_REQUESTS = 2


def document_models() -> Models:
    """The bundled models, and the ensemble once more with each fix."""
    models = Models.bundled("queue-full-hang")
    roomy = models.edited("encode", '"encode"', '"encode_roomy"')
    roomy = roomy.edited("encode", "default_queue_policy { max_queue_size: 2 } ", "")
    roomy = roomy.edited("document", '"document"', '"document_roomy"')
    roomy = roomy.edited("document", '"encode"', '"encode_roomy"')
    limited = models.edited("document", '"document"', '"document_limited"')
    limited = limited.edited("document", "scheduling {\n", "scheduling {\n  max_inflight_requests: 2\n")
    return models | {
        "encode_roomy": roomy["encode"],
        "document_roomy": roomy["document"],
        "document_limited": limited["document"],
    }


def overflow_threshold(max_queue_size: int, instances: int = 1) -> int:
    """The fewest pieces, sent faster than one is worked on, that overflow a step with no batches."""
    return max_queue_size + instances + 1


def send_documents(
    server: Triton, pieces: Sequence[int] = (8,), model: str = "document", with_signs: bool = False
) -> Evidence:
    """A request for each number of ``pieces``, one after the other, until one is not answered in full.

    The client waits until later requests have overtaken that one. ``with_signs`` adds ``vital_signs``.
    """
    if not pieces or not all(1 <= count <= _MOST_PIECES for count in pieces):
        raise CasebookError(f"Send documents of 1 to {_MOST_PIECES} pieces.")
    ensemble, *_, step = server.configs(model)
    queue = step.dynamic_batching.default_queue_policy.max_queue_size
    may_hang = KNOWN_FAULTS["queue-full-hang"].affects(server.release) and 0 < queue < max(pieces)
    if may_hang and not server.process:
        raise NotRunnable("it would leave a request in the attached server until its restart")
    instances = sum(each.count for each in step.instance_group)
    facts = {"version": server.version, "step": step.name, "queue": queue, "instances": instances}
    with Streams(server, len(pieces)) as recorder:
        for count in pieces:
            witness = _Witness(server, ensemble.name, step.name, recorder.now, with_signs)
            script = _documents(ensemble.name, [count])
            if not recorder.play([script], patience=_PATIENCE_SECONDS, gives_up=witness.has_seen_enough):
                witness.see_the_rest()
                break
    return Evidence(recorder.requests(), facts=facts | witness.facts)


def _documents(ensemble: str, pieces: Sequence[int]) -> Script:
    requests = [serialiser(infer_request(ensemble, {"COUNT": np.array([[n]], np.int32)})) for n in pieces]
    return Script(
        lambda index: requests[index](index),
        pieces,
        counts=lambda response: bool(response.outputs),
        labels=lambda index: {"pieces": pieces[index]},
    )


class _Witness:
    """Counts the step's runs for one request. Once they stop, it sends later requests down the same path.

    Both steps take their work in order. So when those are answered, nothing is left to do for the first.
    """

    def __init__(
        self, server: Triton, ensemble: str, step: str, now: Callable[[], float], with_signs: bool
    ) -> None:
        self._server, self._ensemble, self._step = server, ensemble, step
        self._now, self._with_signs = now, with_signs
        self._others, self._moved_s, self._logged = self._runs(), now(), len(server.log())
        self.facts: dict[str, Any] = {"ran_s": [], "later_s": []}

    def _runs(self) -> int:
        return int(self._server.statistics(self._step).execution_count)

    def _has_moved(self) -> bool:
        new = self._runs() - self._others - len(self.facts["ran_s"])
        if new > 0:
            self._moved_s = self._now()
            self.facts["ran_s"] += [round(self._moved_s, 3)] * new
        return new > 0

    def has_seen_enough(self) -> bool:
        if self._has_moved() or self._now() - self._moved_s < _QUIET_SECONDS:
            return False
        later = []
        for _ in range(_LATER_REQUESTS):
            sent_s = self._now()
            with Streams(self._server, 1, is_aside=True) as recorder:
                if not recorder.play([_documents(self._ensemble, [1])]):
                    return False
            self._others += 1
            later.append([round(sent_s, 3), round(self._now(), 3)])
        if self._has_moved():  # it was only slow
            return False
        self.facts["later_s"] = later
        if self._with_signs:
            self.facts["signs"] = vital_signs(self._server, self._ensemble, self._logged, "answered")
        self.facts["left_s"] = round(self._now(), 3)
        return True

    def see_the_rest(self) -> None:
        """After an error, the step may still be working on the pieces that it took."""
        until = self._now() + _QUIET_SECONDS + 5
        while "left_s" not in self.facts and self._now() < until:
            self.has_seen_enough()


def forgotten(evidence: Evidence, log: str) -> Evidence:
    """The fault is an unanswered request that lost pieces and was overtaken. A time-out alone is not."""
    facts, history = evidence.facts, evidence.history
    if not facts.get("later_s"):
        return evidence
    ran = len(facts["ran_s"])
    lost = (history["outcome"] == UNFINISHED) & (history["pieces"] > ran)
    detail = (
        f"No answer and no error: {facts['step']!r} ran {ran} of {history['pieces'].iloc[-1]} pieces, "
        f"and {len(facts['later_s'])} later requests were answered"
    )
    return with_faults(evidence, lost, "hang", detail)


forgotten_or_refused = in_turn(forgotten, error_matching(REFUSAL, "refusal"))


def hangs_on_overflow(evidence: Evidence, log: str) -> Evidence:
    """Only the hang is the fault. A refusal shows that this release does not hang, and is said as well."""
    evidence = forgotten(evidence, log)
    history = evidence.history
    refused = matching(history, REFUSAL)
    if (history["outcome"] == OK).all():
        return with_doubt(evidence, "the queue never overflowed")
    if not refused.any():
        return evidence
    said = f"nothing hangs, but the request fails with '{REFUSAL}', so it still needs a fix"
    history = history.assign(outcome=history["outcome"].mask(refused, OK))
    return dataclasses.replace(evidence, history=history, facts=evidence.facts | {"instead": said})
