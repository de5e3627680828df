"""The one table of cures: where each holds, where it harms, what it costs, and how that is known."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from triton_casebook.versions.known import KNOWN_FAULTS, RELEASE_CHANGES
from triton_casebook.versions.numbers import Span, Version

Condition = Literal["decoupled", "single", "unorderable", "batched-by-default", "model-in-two-steps"]
"""What makes a cure harm in one repository and not in another. See ``CONDITIONS``."""
CONDITIONS: dict[Condition, str] = {
    "decoupled": "it is decoupled",
    "single": "it has one instance",
    "unorderable": "it has priority levels or a queue policy that delays",
    "batched-by-default": "its backend adds a batcher, as TensorRT's does",
    "model-in-two-steps": "two steps use one model",
}
Status = Literal["holds", "fails", "harms"]


@dataclass(frozen=True)
class Harm:
    """``effect`` follows in these ``releases``: always, or only ``when`` a condition is met."""

    effect: str
    releases: Span = Span()
    when: Condition | None = None


@dataclass(frozen=True)
class Cure:
    """``action`` is an order with no full stop, in which ``{model}`` is the model that takes the cure."""

    faults: tuple[str, ...]
    """Keys of ``KNOWN_FAULTS``."""
    action: str
    cost: str
    measured_on: tuple[str, ...]
    """The releases in which it was seen to hold. What is said of the others was read from source."""
    holds: tuple[Span, ...] = (Span(),)
    harms: tuple[Harm, ...] = ()
    always_when: Condition | None = None
    """With this condition it holds in every release."""
    hearsay: Span | None = None
    """Where it holds only by the word of a pull request, whose code was neither run nor read."""
    caveat: str = ""
    """What to tell a reader in whose release it does not hold, and who may well have tried it."""

    def status(self, release: Version, given: Collection[Condition] = ()) -> Status:
        """What it does in this release, to a repository that meets the ``given`` conditions."""
        if any(harm.releases.covers(release) and harm.when in (None, *given) for harm in self.harms):
            return "harms"
        holds = self.always_when in given or any(span.covers(release) for span in self.holds)
        return "holds" if holds else "fails"

    def doubt(self, release: Version | None) -> str:
        if self.hearsay and (release is None or self.hearsay.covers(release)):
            return f"that it works {self.hearsay.words(release)} is upstream's word, and was not run"
        return ""

    @property
    def evidence(self) -> str:
        return f"measured on {', '.join(self.measured_on)}" if self.measured_on else "read from source"


def _upgrade(fault: str, *measured_on: str) -> Cure:
    return Cure(
        (fault,),
        "upgrade to {fixed_in} or later",
        "`triton-casebook check --from` lists what else that changes",
        measured_on,
        holds=(Span(before=KNOWN_FAULTS[fault].fixed_in),),
    )


_BOTH = ("2.51", "2.70")
_SHUFFLES = ("shuffled-tokens", "pooled-callbacks", "ordering-ignored")
_FULL_QUEUE = ("step-queue-full", "queue-full-hang")
_IGNORED, _POOLED = KNOWN_FAULTS["ordering-ignored"], KNOWN_FAULTS["pooled-callbacks"]
_ORDERING_HARMS = (
    # It has no end, because no release that is said to mend it has been run or read.
    Harm(
        "it sends one response and hangs", Span(KNOWN_FAULTS["ordered-decoupled-hang"].first_in), "decoupled"
    ),
    Harm("it does not load", when="unorderable"),
)
_INFLIGHT = RELEASE_CHANGES["max-inflight-requests"].first_in
_INFLIGHT_HARMS = (
    Harm("the ensemble does not load", Span(before=_INFLIGHT)),
    Harm("the ensemble hangs", KNOWN_FAULTS["inflight-limit-hang"].span, "model-in-two-steps"),
)
_INFLIGHT_COST = "a request that waits for room can hold up other clients' streams"

CURES = {
    "preserve-ordering": Cure(
        ("shuffled-tokens", "pooled-callbacks"),
        "give {model} dynamic_batching {{ preserve_ordering: true }}",
        "a response waits for all before it, other clients' too",
        ("2.33", "2.51", "2.70 with one instance"),
        holds=(Span(before=_IGNORED.first_in), Span(_IGNORED.fixed_in)),
        hearsay=Span(_IGNORED.fixed_in),
        always_when="single",
        harms=_ORDERING_HARMS,
        caveat="preserve_ordering does not keep the order of several instances",
    ),
    "one-instance": Cure(
        ("shuffled-tokens", "ordering-ignored"),
        "give {model} one instance",
        "it no longer works in parallel",
        ("2.33", *_BOTH),
        holds=(Span(before=_POOLED.first_in),),
        always_when="decoupled",
    ),
    "one-instance-no-batcher": Cure(
        _SHUFFLES,
        "give {model} one instance and no dynamic_batching",
        "it then takes one request at a time",
        _BOTH,
        harms=(Harm("the order is still lost", _POOLED.span, "batched-by-default"),),
    ),
    "one-ordered-instance": Cure(
        _SHUFFLES,
        "give {model} one instance and dynamic_batching {{ preserve_ordering: true }}",
        "it batches, but no longer works in parallel",
        _BOTH,
        harms=_ORDERING_HARMS,
    ),
    "resequence": Cure(
        (*_SHUFFLES, "stream-reordering", "sender-race"),
        "number the responses, and put them in order in the client with Resequencer",
        "a late response holds up those after it",
        _BOTH,
    ),
    "one-sender": Cure(
        ("sender-race",),
        "number and send from one thread",
        "a slow response holds up the others",
        _BOTH,
        holds=(Span(KNOWN_FAULTS["stream-reordering"].fixed_in),),
    ),
    "upgrade-for-stream-order": _upgrade("stream-reordering", *_BOTH),
    "no-preserve-ordering": Cure(
        ("ordered-decoupled-hang",),
        "remove preserve_ordering from {model}",
        "the responses of different requests can then interleave",
        ("2.70",),
    ),
    "pass-through-steps": Cure(
        ("output-subset", "join-race", "nested-subset-crash"),
        "run `triton-casebook fix`, which rewires the ensemble",
        "each pass-through step copies a tensor, in a Python process",
        ("2.33", *_BOTH),
    ),
    "request-every-output": Cure(
        ("output-subset", "nested-subset-crash"),
        "request every output",
        "every step runs, and every output is sent",
        _BOTH,
    ),
    "upgrade-for-join-race": _upgrade("join-race", "2.36", *_BOTH),
    "upgrade-for-hop-limit": _upgrade("backend-hop-limit"),
    "upgrade-for-gpu-bls": _upgrade("gpu-bls-deadlock"),
    "smaller-batch": Cure(
        ("backend-hop-limit",),
        "cap max_batch_size so that a whole batch fits in 4 MiB",
        "batches are smaller",
        (),
    ),
    "inflight-limit": Cure(
        ("stream-backlog",),
        "set max_inflight_requests in ensemble_scheduling",
        _INFLIGHT_COST,
        ("2.70",),
        harms=_INFLIGHT_HARMS,
    ),
    "larger-queue": Cure(
        _FULL_QUEUE,
        "remove the max_queue_size of {model}, or raise it above all that can be sent to it at once",
        "the waiting requests take memory",
        _BOTH,
    ),
    "inflight-within-queue": Cure(
        _FULL_QUEUE,
        "set max_inflight_requests in ensemble_scheduling to no more than the max_queue_size of {model}",
        _INFLIGHT_COST,
        ("2.70",),
        holds=(RELEASE_CHANGES["shared-inflight-limit"].span,),
        harms=_INFLIGHT_HARMS,
    ),
    "pace-producer": Cure(
        ("stream-backlog",),
        "pace the producer, or let it call the other model itself and wait for each answer",
        "its code changes",
        _BOTH,
    ),
    "no-inflight-limit": Cure(
        ("inflight-limit-hang",),
        "remove max_inflight_requests",
        "nothing then bounds the memory of a fast producer",
        ("2.70",),
    ),
    "model-for-each-step": Cure(
        ("inflight-limit-hang",),
        "give each step its own copy of {model}, under another name",
        "the model is loaded twice",
        ("2.70",),
    ),
    "binary-tensors": Cure(
        ("http-input-limit",),
        "send the tensors as uncompressed binary data, as tritonclient does by default, or use gRPC",
        "a client that writes its own JSON must change",
        ("2.70",),
    ),
    "raise-http-limit": Cure(
        ("http-input-limit",),
        "start Triton with a larger --http-max-input-size",
        "any client can then make it parse that much",
        ("2.70",),
        harms=(Harm("the server does not start", Span(before=KNOWN_FAULTS["http-input-limit"].first_in)),),
    ),
    "allow-client-shm": Cure(
        ("client-shm-refused",),
        "start Triton with --allow-client-shm=true",
        "any client can then map the machine's shared memory",
        ("2.70",),
        harms=(Harm("the server does not start", Span(before=KNOWN_FAULTS["client-shm-refused"].first_in)),),
    ),
    "json-content-type": Cure(
        ("form-json-crash",),
        "send the header Content-Type: application/json",
        "any other client can still kill the server",
        ("2.70",),
    ),
    "plain-name": Cure(
        ("shell-reads-names",),
        "rename {model} with only letters, digits, '_', '-' and '.'",
        "whatever calls a model by its old name must change",
        _BOTH,
    ),
    "one-stream-a-sequence": Cure(
        ("sequence-start",),
        "send each sequence on one gRPC stream, always send END, and set max_sequence_idle_microseconds "
        "above your longest gap",
        "an abandoned sequence keeps its slot for that long",
        _BOTH,
    ),
    "no-cycle-of-calls": Cure(
        ("bls-deadlock",), "remove the cycle of calls", "the models' code changes", _BOTH
    ),
    "queue-timeout": Cure(
        ("bls-deadlock",),
        "bound the wait with a queue time-out",
        "the calls that would hang fail instead",
        _BOTH,
        holds=(RELEASE_CHANGES["prompt-queue-timeout"].span,),
        caveat="a queue time-out does not fire while every instance is busy",
    ),
    "larger-shm": Cure(("shm-exhaustion",), "enlarge /dev/shm", "what it holds counts as memory", _BOTH),
    "smaller-pools": Cure(
        ("shm-exhaustion",), "use a smaller batch or fewer instances", "throughput may fall", _BOTH
    ),
}
"""For each fault, the cure to try first comes first."""
