"""The one table of what is known of each release: its faults, its changes and its config words."""

from dataclasses import dataclass

from triton_casebook.versions.numbers import Span, Version, parse_version


@dataclass(frozen=True)
class KnownFault:
    """What is known of one fault. ``measured`` and ``from_source`` keep the two kinds of evidence apart."""

    title: str
    fixed_in: Version | None
    measured: str
    from_source: str

    first_in: Version | None = None
    """The first release that can have it. ``None`` means as far back as was examined."""

    @property
    def span(self) -> Span:
        return Span(self.first_in, self.fixed_in)

    def affects(self, version: "str | Version") -> bool:
        return self.span.covers(parse_version(version))

    @property
    def affected(self) -> str:
        return f"Triton {self.span.words()}" if self.span.words() else "every Triton release examined"


@dataclass(frozen=True)
class ReleaseChange:
    """Something that Triton has or does from one release on, and perhaps only before a later one."""

    title: str
    first_in: Version
    evidence: str
    """What was measured, and what was read from source."""
    gone_in: Version | None = None

    @property
    def span(self) -> Span:
        return Span(self.first_in, self.gone_in)

    def holds_in(self, version: "str | Version") -> bool:
        return self.span.covers(parse_version(version))


KNOWN_FAULTS = {
    "stream-reordering": KnownFault(
        "The server reorders responses of different requests on one stream",
        Version(2, 49),
        measured="present in 2.28 to 2.48, absent in 2.49 to 2.51 and in 2.70",
        from_source="server commit 3dbf09e19, a throughput change; the new order is not a promise",
    ),
    "sender-race": KnownFault(
        "A model's threads race between numbering a response and sending it",
        None,
        measured="present in 2.51 and 2.70",
        from_source="the race is in the model, so no release changes it",
    ),
    "join-race": KnownFault(
        "An ensemble schedules a join step twice",
        Version(2, 36),
        measured="present in 2.28 and 2.33, absent in 2.36 to 2.51 and in 2.70",
        from_source="core commit 4f007d9, first in 2.36; 2.34 and 2.35 lack it",
    ),
    "output-subset": KnownFault(
        "Asking for some of an ensemble's outputs prunes a step that is still needed",
        None,
        measured="present in 2.28 to 2.51 and in 2.70",
        from_source="the pruning code was unchanged in June 2026",
    ),
    "shuffled-tokens": KnownFault(
        "A step with several instances shuffles the responses of one request",
        None,
        measured="present in 2.28 to 2.51 and in 2.70",
        from_source="each instance passes on its responses as it finishes them",
    ),
    "backend-hop-limit": KnownFault(
        "The Python backend returns a whole batch through a gRPC hop limited to 4 MiB",
        Version(2, 5),
        measured="only on a reconstruction of the hop; no 2.3 server is packaged",
        from_source="python_backend commit 76be86f raised the limit in 20.11; shared memory came in 21.04",
    ),
    "pooled-callbacks": KnownFault(
        "A step with dynamic_batching and no preserve_ordering shuffles responses, even with one instance",
        None,
        measured="absent in 2.51, present in 2.70",
        from_source="core commit b354d4d runs such a step's callbacks on a pool of threads",
        first_in=Version(2, 59),
    ),
    "omitted-output-deadlock": KnownFault(
        "An ensemble fails with 'unexpected deadlock' when a step omits one of its outputs",
        Version(2, 51),
        measured="with a Python step, present up to 2.47; in 2.51 the output is silently missing",
        from_source="core commit bfec7c6 leaves the output out for every backend",
    ),
    "queue-full-hang": KnownFault(
        "An ensemble hangs when a step's max_queue_size is exceeded",
        Version(2, 66),
        measured="present in 2.51 with a stream or a parallel step; 2.28 and 2.70 fail the request",
        from_source="it came with core commit 4f007d9, and went with 8d0aaf6",
        first_in=Version(2, 36),
    ),
    "step-queue-full": KnownFault(
        "A stream overflows the max_queue_size of a later step, and so does every retry",
        None,
        measured="the request hangs in 2.51, and fails with 'Exceeds maximum queue size' in 2.70",
        from_source="each streamed response becomes a request of the next step at once",
    ),
    "ordering-ignored": KnownFault(
        "preserve_ordering does not keep the order of a model's instances",
        Version(2, 72),
        measured="absent in 2.51, present in 2.70",
        from_source="core commit b06d69b; core pull request 520 says that 2.72 mends it, which was not run",
        first_in=Version(2, 61),
    ),
    "ordered-decoupled-hang": KnownFault(
        "A decoupled model with preserve_ordering sends one response, and then none to anyone",
        Version(2, 72),
        measured="absent in 2.51, present in 2.70",
        from_source="core commit b06d69b; core pull request 520 says that 2.72 undoes it, which was not run",
        first_in=Version(2, 61),
    ),
    "inflight-limit-hang": KnownFault(
        "max_inflight_requests hangs an ensemble that uses one model in two steps",
        None,
        measured="present in 2.70, with one instance and with three that have preserve_ordering",
        from_source="core commit 016354d: the instance that ends one step waits for room in the next",
        first_in=Version(2, 63),
    ),
    "nested-subset-crash": KnownFault(
        "The server crashes when an inner ensemble fails at once and a later step starts beside it",
        Version(2, 70),
        measured="present in 2.36 to 2.51, absent in 2.70; 2.28 and 2.33 only fail the request",
        from_source="the likely mend is core commit feede8e, in 2.69",
        first_in=Version(2, 36),
    ),
    "sequence-start": KnownFault(
        "A request of a sequence is refused for lack of the START flag",
        None,
        measured="present in 2.28 to 2.51 and in 2.70",
        from_source="the sequence batcher forgets an idle sequence, and takes requests as they arrive",
    ),
    "bls-deadlock": KnownFault(
        "Python models that call each other wait for ever",
        None,
        measured="present in 2.28 to 2.51 and in 2.70",
        from_source="a blocking call keeps its instance until the answer comes",
    ),
    "shm-exhaustion": KnownFault(
        "The Python backend's pools outgrow /dev/shm",
        None,
        measured="present in 2.28 to 2.51 and in 2.70",
        from_source="python_backend commit ce9c5de moved tensors to shared memory in 21.04",
        first_in=Version(2, 9),
    ),
    "stream-backlog": KnownFault(
        "A fast decoupled step fills the server's memory in front of a slow one",
        None,
        measured="present in 2.28 to 2.51 and in 2.70",
        from_source="nothing holds the producer back, unless max_inflight_requests is set (from 2.63)",
    ),
    "form-json-crash": KnownFault(
        "Some megabytes of JSON, posted as application/x-www-form-urlencoded, kill the server",
        None,
        measured="from about 4 MB in 2.33 and 2.51; 2.70 survives 8 MB, and dies of 9 MB",
        from_source="server issue 5840: the HTTP library, unchanged since 2022, parses a form on the stack",
    ),
    "http-input-limit": KnownFault(
        "HTTP refuses a JSON request of over 64 MiB",
        None,
        measured="2.70 refuses 70 MB of JSON, and takes 100 MB of binary tensors",
        from_source="--http-max-input-size counts JSON and compressed bodies, not binary tensors",
        first_in=Version(2, 59),
    ),
    "client-shm-refused": KnownFault(
        "The server refuses clients' shared memory by default",
        None,
        measured="absent in 2.51, present in 2.70",
        from_source="server branch r26.04 adds --allow-client-shm",
        first_in=Version(2, 68),
    ),
    "shell-reads-names": KnownFault(
        "The Python backend hands the names of a model and its instances to bash, unquoted",
        Version(2, 60),
        measured="present in 2.51; 2.70 refuses such a name",
        from_source="python_backend commit f241135",
    ),
    "missing-model-file-hang": KnownFault(
        "The server never becomes ready when a Python model's file is missing",
        Version(2, 60),
        measured="present in 2.51; 2.70 fails after 10 s",
        from_source="python_backend branch r25.08 waits 10 s for the stub",
    ),
    "dead-stub-model-ready": KnownFault(
        "A model whose Python process has died still reports ready",
        Version(2, 64),
        measured="present in 2.51, absent in 2.70",
        from_source="core commit 8dbcc96",
    ),
    "dead-stub-server-ready": KnownFault(
        "The server still reports ready when a model's Python process has died",
        Version(2, 68),
        measured="present in 2.51, absent in 2.70",
        from_source="core commit 53fc26e",
    ),
    "cache-ignores-outputs": KnownFault(
        "The response cache's key leaves out the requested outputs",
        None,
        measured="not measured",
        from_source="the key is the model, its version and the inputs, up to core r26.06",
    ),
    "crossed-answers": KnownFault(
        "A model gives one request the answer of another in its batch",
        None,
        measured="present in 2.51",
        from_source="the fault is in the model, and Triton does not check what it returns",
    ),
    "numpy-2-corrupts": KnownFault(
        "A Python model that runs with numpy 2 gets wrong values, with no error",
        Version(2, 52),
        measured="present in 2.51",
        from_source="python_backend r24.11 moves to pybind11 2.12, the first that supports numpy 2",
    ),
    "gpu-bls-deadlock": KnownFault(
        "A Python model that calls a decoupled model on a GPU can wait for ever",
        Version(2, 71),
        measured="not measured",
        from_source="python_backend commit 4b3337c",
    ),
}

RELEASE_CHANGES = {
    "cpu-by-default": ReleaseChange(
        "With no GPU, a Python model that names no instance kind is placed on the CPU",
        Version(2, 36),
        "measured: 2.28 and 2.33 refuse it, and 2.36 loads it",
    ),
    "empty-final-response": ReleaseChange(
        "A stream can mark each request's last response",
        Version(2, 36),
        "measured: 2.33 refuses enable_empty_final_response, and 2.36 takes it",
    ),
    "small-shm-pools": ReleaseChange(
        "A Python instance's pool in /dev/shm starts at 1 MiB and grows by 1 MiB, instead of 64 MiB",
        Version(2, 38),
        "measured: 64 MiB in 2.28 to 2.36, 1 MiB in 2.39 and 2.51; source: python_backend commit 6f369ef",
    ),
    "http-max-input-size": ReleaseChange(
        "JSON and compressed HTTP requests are limited by --http-max-input-size, 64 MiB by default",
        Version(2, 59),
        "source: server r25.06; measured on 2.70, where binary tensors are exempt",
    ),
    "max-inflight-requests": ReleaseChange(
        "An ensemble can bound the requests between its steps with max_inflight_requests",
        Version(2, 63),
        "source: core commit 016354d; measured: 2.51 refuses it, and in 2.70 it bounds a chain's memory",
    ),
    "shared-inflight-limit": ReleaseChange(
        "max_inflight_requests is shared across an ensemble's requests", Version(2, 68), "source"
    ),
    "client-shm-flag": ReleaseChange(
        "Clients' shared memory is off unless the server has --allow-client-shm=true",
        Version(2, 68),
        "source: server r26.04; measured on 2.70",
    ),
    "tensorflow-dropped": ReleaseChange(
        "NVIDIA's container no longer holds the TensorFlow backend",
        Version(2, 56),
        "source: server build.py, r25.03",
    ),
    "python-3.10": ReleaseChange(
        "NVIDIA's container has Python 3.10 in place of 3.8",
        Version(2, 34),
        "source: server build.py moves to Ubuntu 22.04 in r23.05",
        gone_in=Version(2, 52),
    ),
    "python-3.12": ReleaseChange(
        "NVIDIA's container has Python 3.12 in place of 3.10",
        Version(2, 52),
        "source: server commit d8eb00d2d",
    ),
    "omitted-output-silent": ReleaseChange(
        "An output that a step omits is missing from the ensemble's response, with no error",
        Version(2, 51),
        "measured on 2.51; source: core commit bfec7c6",
    ),
    "names-refused": ReleaseChange(
        "A Python model or instance group whose name holds a shell's special character is refused",
        Version(2, 60),
        "source: python_backend commit f241135; measured on 2.70",
    ),
    "activate-not-sourced": ReleaseChange(
        "A packed environment's bin/activate is no longer run",
        Version(2, 60),
        "source: python_backend commit f241135",
    ),
    "is-ready-hook": ReleaseChange(
        "A Python model's is_ready method is its readiness check",
        Version(2, 67),
        "source: python_backend commit 65529b0; measured on 2.70",
    ),
    "repeated-output-refused": ReleaseChange(
        "A request that names an output twice is refused", Version(2, 69), "source: core commit e93e4a9"
    ),
    "batch-strategy-stays-inside": ReleaseChange(
        "TRITON_BATCH_STRATEGY_PATH must lie inside its model's folder",
        Version(2, 70),
        "source: core commit dcb315d; measured on 2.70",
    ),
    "environment-paths-checked": ReleaseChange(
        "A packed environment may hold no absolute path, no '..', and no file behind a link",
        Version(2, 70),
        "source: python_backend commit 3033a6b; measured on 2.70",
    ),
    "torch-aoti": ReleaseChange(
        "The PyTorch backend has the platform torch_aoti, with model.pt2",
        Version(2, 67),
        "source: core r26.03",
    ),
    "sequence-cache-refused": ReleaseChange(
        "A model with sequence_batching cannot enable the response cache",
        Version(2, 38),
        "source: core r23.09; measured on 2.51",
    ),
    "labels-stay-inside": ReleaseChange(
        "A label file must lie inside its model's folder",
        Version(2, 66),
        "source: core r26.02; measured on 2.70",
    ),
    "pending-metric": ReleaseChange(
        "The metrics count each model's pending requests",
        Version(2, 38),
        "measured on 2.39 and 2.51; source: core commit c6c45ff",
    ),
    "generate-endpoints": ReleaseChange(
        "HTTP can stream a decoupled model's responses, with generate_stream",
        Version(2, 39),
        "source: server commit bdf227c0b; measured on 2.51",
    ),
    "request-cancellation": ReleaseChange(
        "A gRPC client can cancel a request, and a Python model can ask is_cancelled()",
        Version(2, 39),
        "source: core commit c6d6fbf; measured on 2.39 and 2.51",
    ),
    "prompt-queue-timeout": ReleaseChange(
        "A queued request's time-out fires even while every instance is busy",
        Version(2, 44),
        "source: core commit 9f1fad2, first in 24.03; measured in 2.51",
    ),
    "bls-to-decoupled": ReleaseChange(
        "A Python model can call a decoupled model",
        Version(2, 32),
        "source: python_backend commit 0aef2c4, first in 23.03",
    ),
    "pending-metric-leak": ReleaseChange(
        "A refused request stays counted as pending",
        Version(2, 38),
        "measured on 2.39; source: mended by core commit 1dfb6de",
        gone_in=Version(2, 40),
    ),
}


def container_python(release: Version) -> tuple[int, int]:
    """The Python of NVIDIA's container, for which its Python backend is built."""
    if RELEASE_CHANGES["python-3.12"].holds_in(release):
        return 3, 12
    return (3, 10) if RELEASE_CHANGES["python-3.10"].holds_in(release) else (3, 8)


# The container that first has each word of model_config.proto, read from common's branches r21.05 to r26.07.
CONFIG_WORDS_SINCE = {
    "ModelInstanceGroup.host_policy": "21.06",
    "ModelInstanceGroup.passive": "21.06",
    "ModelInstanceGroup.secondary_devices": "21.06",
    "Control.bool_false_true": "21.09",
    "ModelConfig.response_cache": "21.10",
    "ModelSequenceBatching.state": "21.11",
    "ModelInput.optional": "22.01",
    "State.initial_state": "22.01",
    "Kind.BATCH_ITEM_SHAPE": "22.03",
    "Kind.BATCH_ITEM_SHAPE_FLATTEN": "22.03",
    "DataType.TYPE_BF16": "22.05",
    "ModelWarmup.count": "22.07",
    "Step.model_namespace": "23.03",
    "StrategyOldest.preserve_ordering": "23.08",
    "State.use_growable_memory": "23.11",
    "State.use_same_buffer_for_input_output": "23.11",
    "ModelSequenceBatching.iterative_sequence": "23.11",
    "ModelConfig.runtime": "24.01",
    "ModelInput.is_non_linear_format_io": "24.08",
    "ModelOutput.is_non_linear_format_io": "24.08",
    "ModelConfig.model_metrics": "24.11",
    "ModelEnsembling.max_inflight_requests": "25.11",
}
NEWEST_SCHEMA = parse_version("26.07")
"""No release up to this one has a config word that is neither in tritonclient's schema nor above."""
