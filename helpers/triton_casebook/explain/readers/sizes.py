"""What each hop is, how to tell it from the others, and which setting governs it."""

from triton_casebook.configs.wire import GRPC_DEFAULT_LIMIT
from triton_casebook.explain.entry import Advice, Entry
from triton_casebook.explain.near import Values
from triton_casebook.explain.releases import holds, release_range
from triton_casebook.explain.results import Candidate
from triton_casebook.sizes.refusals import (
    KSERVE_DEFAULT_LIMIT,
    MODELMESH_DEFAULT_LIMIT,
    ONLY_SUSPECTED,
    READERS,
    TORCHSERVE_DEFAULT_LIMIT,
    Refusal,
)
from triton_casebook.versions import Version
from triton_casebook.wording import Hit

_TRITON, _TORCHSERVE = "03_message_size_triton", "04_message_size_torchserve"

# By library: the client's receive limit, the client's send limit, a server's receive limit.
_GRPC_SETTINGS = {
    "core": (
        "the channel option grpc.max_receive_message_length",
        "the channel option grpc.max_send_message_length",
        "the server option grpc.max_receive_message_length",
    ),
    "kserve": (
        "the channel option grpc.max_receive_message_length",
        "the channel option grpc.max_send_message_length",
        "the --grpc_max_receive_message_length of KServe's model server or transformer",
    ),
    "go": ("grpc.MaxCallRecvMsgSize", "grpc.MaxCallSendMsgSize", "grpc.MaxRecvMsgSize"),
    "java": (
        "the channel builder's maxInboundMessageSize",
        "the stub's withMaxOutboundMessageSize",
        "the server builder's maxInboundMessageSize",
    ),
    "dotnet": (
        "GrpcChannelOptions.MaxReceiveMessageSize",
        "GrpcChannelOptions.MaxSendMessageSize",
        "GrpcServiceOptions.MaxReceiveMessageSize",
    ),
    "rust": ("max_decoding_message_size", "max_encoding_message_size", "max_decoding_message_size"),
}
_PROXY_SETTINGS = {
    "nginx": "client_max_body_size in nginx (on ingress-nginx, the proxy-body-size annotation)",
    "kserve": "the --grpc_max_send_message_length of KServe's model server or transformer",
    "envoy": "Envoy's max_request_bytes (buffer filter) or per_connection_buffer_limit_bytes",
}
_ANY_PROXY = (
    "the proxy's limit (client_max_body_size in nginx, max_request_bytes in Envoy, "
    "grpcMaxMessageSizeBytes in ModelMesh)"
)
_SYMPTOMS = {
    "not-serialised": "The client could not serialise the request",
    "worker-died": "A TorchServe worker died",
    "stream-reset": "The call was reset",
}
_CODE_REMARKS = {
    "not-serialised": "gRPC hides the reason. A request that is malformed, not large, gives the same text.",
    "worker-died": (
        "Any crash of a TorchServe worker gives this text: an exception in the handler, or too little "
        "memory, is as likely. TorchServe's log says which."
    ),
    "stream-reset": "The other side cancelled the call and gave no reason. Size is one possible cause.",
}
_LIMIT_REMARKS = {
    GRPC_DEFAULT_LIMIT: "gRPC's default receive limit, so nobody has set it on that hop",
    TORCHSERVE_DEFAULT_LIMIT: "TorchServe's default",
    MODELMESH_DEFAULT_LIMIT: "ModelMesh's default",
    KSERVE_DEFAULT_LIMIT: "the default of KServe's Python model server",
}


def refusal(hit: Hit) -> Values | None:
    read = READERS[hit.wording](hit)
    return read._asdict() if read else None


def size_advice(entry: Entry, values: Values, release: Version | None) -> Advice:
    """``values`` hold the fields of a ``Refusal``, and the ``smallest`` size among its repeats."""
    refusal = Refusal(*(values[name] for name in Refusal._fields))
    known = {candidate.name: candidate for candidate in _candidates(refusal, release)}
    candidates = [known[hop] for hop in refusal.hops]
    summary = _summary(refusal, candidates[0], values.get("smallest"))
    return Advice(summary, candidates, refusal.certain, _remarks(refusal, release))


def _summary(refusal: Refusal, first: Candidate, smallest: int | None) -> str:
    sizes = f"{smallest:,} to " if smallest is not None and smallest != refusal.actual else ""
    message = "A message" if refusal.actual is None else f"A message of {sizes}{refusal.actual:,} bytes"
    limit = "a size limit" if refusal.limit is None else f"a limit of {refusal.limit:,} bytes"
    if refusal.code in ONLY_SUSPECTED:
        return (
            f"{_SYMPTOMS[refusal.code]}, and the text gives no reason. One possible cause is a size limit: "
            f"{first.meaning} ({first.name})"
        )
    return (
        f"{message} exceeded {limit}: {'' if refusal.certain else 'most likely '}{first.meaning} "
        f"({first.name})"
    )


def _remarks(refusal: Refusal, release: Version | None) -> list[str]:
    remarks = [_CODE_REMARKS[refusal.code]] if refusal.code in _CODE_REMARKS else []
    has_a_default = refusal.code in ("grpc-receive", "backend-hop") or refusal.speaker == "kserve"
    if has_a_default and refusal.limit in _LIMIT_REMARKS:
        remarks.append(f"{refusal.limit:,} is {_LIMIT_REMARKS[refusal.limit]}.")
    key = {"backend-hop": "backend-hop-limit", "triton-http": "http-max-input-size"}.get(refusal.code, "")
    if release and not holds(key, release):
        remarks.append(
            f"Only {release_range(key)} has this limit, so the message is not from a stock {release.short}. "
            "Check which server, and which backend library, answered."
        )
    return remarks


def _candidates(refusal: Refusal, release: Version | None) -> list[Candidate]:
    receive, send, server = _GRPC_SETTINGS.get(refusal.speaker, _GRPC_SETTINGS["core"])
    enough = f"to at least {refusal.actual:,}" if refusal.actual else "above your largest message"
    trap = (
        " tritonclient allows 2 GiB by itself, but passing channel_args drops that default: repeat it there."
        if refusal.speaker == "core"
        else ""
    )
    cure = "<<cure backend-hop-limit>>"
    if not holds("backend-hop-limit", release):
        cure = "use the Python backend that ships with your release."
    shared_memory = ""
    if holds("client-shm-refused", release):
        when = "For that" if release else f"For that, in {release_range('client-shm-refused')}"
        shared_memory = f" {when}, <<cure client-shm-refused>>"
    return [
        Candidate(
            "client-receive",
            "the client's own limit on responses",
            "the size is that of your response, and raising the client's limit changes the error.",
            f"in the client, raise {receive} {enough}. No server setting helps.{trap}",
            _TORCHSERVE,
        ),
        Candidate(
            "client-send",
            "the client's own limit on requests",
            "the size is that of your request, and the server never sees the call.",
            f"in the client, raise {send} {enough}, or send smaller batches.",
            _TRITON,
        ),
        Candidate(
            "server-receive",
            "the server's limit on requests",
            "the size is that of your request, and it still fails with no proxy between.",
            f"<<cure http-input-limit>> That limit must be set {enough}. SageMaker's port ignored it in "
            "releases before <<sagemaker-input-limit>>."
            if refusal.code == "triton-http"
            else f"raise {server} {enough}. Triton's own gRPC endpoint accepts 2 GiB, so look for another "
            "service in front of it or behind it.",
            _TRITON,
        ),
        Candidate(
            "backend-internal",
            "the Python backend's gRPC hop inside Triton, which carries a whole batch",
            "it fails over HTTP too, and only when requests are batched together.",
            f"{cure} Raising the client's limit does nothing.",
            _TRITON,
        ),
        Candidate(
            "protobuf-2gb",
            "protobuf's ceiling of 2 GiB on one message",
            "the nbytes of the request's inputs add up to over 2 GiB, and half the batch passes.",
            "no setting raises it. Split the batch, or pass the tensors through shared "
            f"memory.{shared_memory}",
            "08_gpu_and_shared_memory",
        ),
        Candidate(
            "proxy",
            "a proxy or gateway in front of the server",
            "the same request passes when sent straight to the server's port.",
            f"raise {_PROXY_SETTINGS.get(refusal.speaker, _ANY_PROXY)} {enough}.",
            "18_proxy_limits",
        ),
        Candidate(
            "torchserve-request",
            "TorchServe's limit on requests",
            'the server is TorchServe, and the request is larger than "Maximum Request Size" in its log.',
            f"raise max_request_size in config.properties {enough} (TS_MAX_REQUEST_SIZE works only with "
            "enable_envvars_config=true).",
            _TORCHSERVE,
        ),
        Candidate(
            "torchserve-response",
            "TorchServe's limit on a worker's response",
            'TorchServe\'s log says "Message size exceed limit" at that moment.',
            f"raise max_response_size in config.properties {enough} (TS_MAX_RESPONSE_SIZE works only with "
            "enable_envvars_config=true). A gRPC client needs its own receive limit raised as well.",
            _TORCHSERVE,
        ),
    ]
