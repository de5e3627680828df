"""The readers that catalogue/connections.toml names."""

import re

from triton_casebook.explain.near import Values, around, by_words
from triton_casebook.explain.readers.callers import (
    A_PROXYS_PORT,
    IN_A_MODEL,
    shows_the_reason,
)
from triton_casebook.wording import Hit

_OTHER_SERVICES = r"\b(?:5432|6379|3306|27017|5672|9092)\b|postgres|redis|mysql"
_SAYS_MORE = (
    r"http1\.x|ssl(?!:default)|handshake(?!r shutdown)|socket closed|settings frame|proxy returned|"
    "to upstream"
)
_TAKEN_PORTS: dict[str, Values] = {
    "bind for|userland proxy|ports are not available|error response from daemon": {
        "meaning": "Docker cannot publish a port, because another container or program on the host has it",
        "cure": "find it with docker ps or ss -ltnp and stop it; or change the host's side of the mapping, "
        "as in -p 9000:8000, and call that port.",
    },
    r":29500|torch\.distributed|tcpstore|server socket has failed": {
        "meaning": "the port on which torch.distributed's processes meet is taken, as by another instance of "
        "the same model",
        "cure": "give each instance its own MASTER_PORT, or set count: 1; and stop the workers that an "
        "earlier run left.",
    },
    "pytriton": {
        "cure": "stop its owner (ss -ltnp); in a notebook, call triton.stop() on the earlier server. Or set "
        "http_port, grpc_port and metrics_port in TritonConfig."
    },
    r"socket \W{0,3}[\w.]{1,60}:\d{1,3}\W{1,3}already": {
        "meaning": "the port is taken, or Triton may not open it: below 1024, only root may",
        "cure": "choose one above 1024 with --http-port, --grpc-port or --metrics-port. As root, find its "
        "owner with ss -ltnp.",
    },
    r"socket \W{0,3}(?!0\.0\.0\.0|127\.|localhost)[\w.-]{1,60}:\d{1,5}\W{1,3}already": {
        "meaning": 'Triton could not listen at that address. It says "in use" for any such failure, also '
        "when the address is not one of this machine or container",
        "cure": "leave out --http-address, --grpc-address and --metrics-address, or give 0.0.0.0. If it "
        "still fails, find the port's owner with ss -ltnp.",
    },
}


def read_refusal(hit: Hit) -> Values | None:
    line = around(hit)
    if re.search(f"{_OTHER_SERVICES}|{_SAYS_MORE}", line):
        return None
    if re.search(A_PROXYS_PORT, line):
        return {
            "detail": ". That port is usually a proxy's, which the client takes from http_proxy",
            "first": "wrong-port",
        }
    if "refused" not in line and re.search(
        r"timed? ?out|no route to host|unreachable|handshaker shutdown", line
    ):
        return {
            "meaning": "nothing answers at that address, not even with a refusal, which points to a firewall "
            "or a wrong host",
            "first": "wrong-address",
        }
    if re.search(r"ipv6:(?:\[|%5b)::1|(?:econnrefused|connect to) ::1", line) and "127.0.0.1" not in around(
        hit, 6
    ):
        return {"detail": ". That was IPv6, and Triton listens on IPv4: if it is up, try 127.0.0.1"}
    is_grpc = re.search(r"statuscode|all addresses|rpc error", line)
    if is_grpc and re.search(r":8000\b", line):
        return {"detail": ". That is a gRPC call to 8000, by default the HTTP port", "first": "wrong-port"}
    if not is_grpc and re.search(r"http://\S{1,100}:8001/|port[= ]8001\b", line):
        return {"detail": ". That is an HTTP call to 8001, by default the gRPC port", "first": "wrong-port"}
    if re.search("all addresses|pick subchannel|transient_failure", line) and "refused" not in around(hit, 3):
        return {"meaning": "the gRPC client could not connect, and does not say why"}
    if not re.search(r"refus|(?:errno|error) (?:111|61|10061)|connect to server", around(hit, 3)):
        return {"meaning": "the client could not connect, and does not say why"}
    return {}


def read_taken(hit: Hit) -> Values | None:
    if re.search("unable to create secure server|handshaker factory", around(hit, 3)):
        return None
    port = re.search(r"(?:socket|for|tcp4?) \W{0,3}[\w.]{1,60}:(\d{1,5})\b", around(hit))
    reading = by_words(_TAKEN_PORTS, 3)(hit)
    if not reading and not re.search("already|in use|only one usage|not available", around(hit, 3)):
        reading = {"meaning": "Triton could not open an endpoint, most often because its port is taken"}
    if "grpc service" in around(hit) and "address already in use" not in around(hit, 3):
        reading["aside"] = " A bad certificate for gRPC gives this text too."
    return reading | {"port": f" (port {port[1]})" if port else ""}


_LOSSES: dict[str, Values] = {
    "forwarding port|connection to pod": {
        "detail": ". It went through kubectl port-forward, which ends when the pod restarts or is not "
        "listening yet: start it again"
    },
    "failed to load model|in load_model": {
        "detail": ". It was loading a model, so the server probably died of that model, or of its memory "
        "limit",
        "only": ("server-died", "idle-cut"),
    },
    "in is_server_|in is_model_ready|in get_(?:model|server)_": {
        "detail": ". No inference was asked for yet",
        "first": "wrong-protocol",
    },
    r"stream removed(?! \()|rst_stream|without sending trailers|no status received": {
        "detail": ". A proxy's time-out, such as nginx's 60 s, often gives these words: time the call"
    },
    r"\A(?![\s\S]*/(?:infer|generate))[\s\S]*curl: \(5[26]\)": {"first": "wrong-protocol"},
    "cancelling all calls": {"detail": ". gRPC says this of a server that is shutting down"},
    r"goaway.{0,40}code:? (?:[1-9]|(?!no_)[a-z_]+_error)|code: (?!no_)[a-z_]+_error\s+received goaway": {
        "detail": ". The server or a proxy closed it over an HTTP/2 error, perhaps in another call that "
        "shared it: read the debug text and that end's log, and retry on a new connection"
    },
    "goaway": {
        "detail": ". GOAWAY is an orderly close, by a server or proxy that is stopping or renews its "
        "connections: retry",
        "first": "idle-cut",
    },
    "watchdog|ping timeout": {
        "detail": ". The client's keepalive ping got no answer in time: raise keepalive_timeout_ms if the "
        "server is only busy"
    },
    "recvmsg:connection timed out": {
        "detail": ". The other end fell silent, as when a load balancer forgets an idle connection",
        "first": "idle-cut",
    },
}


def read_loss(hit: Hit) -> Values | None:
    return None if re.search(IN_A_MODEL, around(hit)) else by_words(_LOSSES, 20)(hit)


def not_grpc(hit: Hit) -> Values:
    if "client preface" in hit.words.lower():
        return {
            "meaning": "a gRPC server or proxy was called in something other than HTTP/2",
            "cure": "point HTTP clients and probes at the HTTP port, 8000. If the caller does use gRPC, "
            "match its TLS to the server's, and set any proxy between them to HTTP/2.",
        }
    if re.search(A_PROXYS_PORT, around(hit)):
        return {
            "meaning": "the gRPC client reached a port that is usually a proxy's, and got no answer in gRPC",
            "cure": "gRPC obeys http_proxy and https_proxy: unset them, or add the server's host to "
            "no_proxy.",
        }
    if re.search(r":8001\b", around(hit)):
        return {
            "meaning": (
                "something took the connection at 8001, Triton's gRPC port, and did not answer in gRPC"
            ),
            "cure": 'wait for "Started GRPCInferenceService" in the log: Docker takes connections before the '
            "server does. Then check that 8001 is mapped to the container's 8001, that ssl= matches the "
            "server, and that no http_proxy is in the way.",
        }
    if not re.search(r":8?443\b", around(hit)):
        return {}
    return {
        "meaning": "a gRPC client without TLS most likely reached a port that wants it, as 443 does",
        "cure": "pass ssl=True to the client. If it has that already, the proxy at that port answers in "
        "HTTP/1.1: turn on HTTP/2 and gRPC there.",
    }


def read_unresolved(hit: Hit) -> Values:
    line = around(hit)
    if re.search(r"(?:for|service|resolving|host:?|name:?) \W?(?:https?|grpc):/", line):
        return {
            "detail": ", because its scheme was taken for part of the name",
            "cure": "give HOST:PORT alone, with no http:// or https://; for TLS, pass ssl=True.",
        }
    if re.search(r"huggingface|pypi|github|ubuntu\.com|nvidia\.com", line):
        return {
            "meaning": "a download failed, because this machine or container has no working DNS or no way "
            "out",
            "cure": "pass your proxy settings into the container, or run it with --network=host; offline, "
            "bring the files along.",
        }
    if "c-ares" in line:
        return {
            "aside": " If ping finds the host, set GRPC_DNS_RESOLVER=native: gRPC has a resolver of its own."
        }
    return {}


_A_DOWNLOAD = r"huggingface|pypi|github|amazonaws"
_WHY_UNTRUSTED: dict[str, Values] = {
    "has expired": {
        "meaning": "the server's certificate, or one in its chain, has expired",
        "cure": "renew it. If its dates are good, correct the client's clock, and update its CA "
        "certificates.",
    },
    r"curl: \(60\)": {
        "cure": "give curl the CA's file with --cacert, and have the server send its whole chain.",
    },
    "pkix path": {
        "cure": "add the CA to Java's trust store, or give it to the channel's trustManager. Have the "
        "server send its whole chain.",
    },
}


def read_untrusted(hit: Hit) -> Values | None:
    return None if re.search(f"{_A_DOWNLOAD}|mismatch", around(hit)) else by_words(_WHY_UNTRUSTED)(hit)


_A_DOWNLOAD_PROXIES = r"huggingface|hf_hub|gated repo|pypi|github|wget|fetch_models|awaiting response"
_COMPARE = "send the same request straight to the server."
# What the proxy's words show, what that means, and what to do. The first that fits is taken.
_GATEWAY_READINGS = [
    (
        "proxy returned response code|proxyerror|tunnel connection failed|resolve proxy",
        "the client went through the proxy in http_proxy or https_proxy, which refused or was not found",
        "add the server's host to no_proxy, or unset those variables for the client.",
    ),
    (
        "reset reason: connection (?:timeout|failure)|delayed connect error|while connecting to upstream",
        "a proxy or load balancer answered, because it could not connect to Triton",
        "see whether the server is up and has finished loading, and read its log. If it is, correct the "
        "proxy's target host and port: 8000 for HTTP, 8001 for gRPC.",
    ),
    (
        r"\b(?:504|408)\b|time-?\s?out|timed out",
        "a proxy or load balancer tired of waiting for Triton, which may have finished the request later",
        "raise its time-out: proxy_read_timeout or grpc_read_timeout in nginx, timeout in KServe or Envoy, "
        f"request_timeout_ms in Azure ML (5 s by default). To see how long it takes, or whether "
        f"Triton hangs, {_COMPARE}",
    ),
    (
        "reset reason: overflow",
        "Envoy's circuit breaker turned the request away: too many were open or waiting",
        "add replicas or send fewer at once, or raise the connection pool's limits in the DestinationRule.",
    ),
    (
        r"(?:status|code|server): 30[1278]\b",
        "a proxy or gateway redirected the call, usually to TLS or to a login page",
        "use its TLS port with ssl=True, and send any token that it wants in headers=.",
    ),
    (
        r"reset reason: protocol error|upstream sent |(?:status|code|server): 464\b",
        "the proxy speaks another protocol to Triton than that port does",
        "gRPC needs HTTP/2 to port 8001, and HTTP needs HTTP/1.1 to port 8000. Under Istio, name the "
        "service's ports grpc and http; in KServe, h2c for gRPC.",
    ),
    (
        r"\b404\b",
        "a proxy or gateway answered, and has no route for this gRPC call",
        "call the host name that the route is made for, and route /inference.GRPCInferenceService/ to "
        "Triton's gRPC port over HTTP/2. For Vertex AI, set api_endpoint to the endpoint's region.",
    ),
    (
        "no healthy upstream|service (?:temporarily )?unavailable",
        "no server is ready behind the proxy or load balancer; or Triton itself is not ready, or its queue "
        "is full",
        "see whether the pod is ready, and read the server's log. Check the proxy's target port, and that "
        "its health check asks for /v2/health/ready on port 8000.",
    ),
]


def read_gateway(hit: Hit) -> Values | None:
    line = around(hit)
    if re.search(f"{_A_DOWNLOAD_PROXIES}|exceeds maximum queue", line):
        return None
    said = hit.lead[-60:] + hit.words.lower() + hit.trail[:200]
    for pattern, meaning, cure in _GATEWAY_READINGS:
        if re.search(pattern, said):
            return {"meaning": meaning, "cure": cure}
    return {}


def made_by_a_model(hit: Hit) -> Values | None:
    line = around(hit)
    is_in_a_model = re.search(f"{IN_A_MODEL}|failed to load '|unavailable: internal", line + hit.below(3))
    return {} if is_in_a_model and not re.search("huggingface|hf_hub", line) else None


def bare_status(hit: Hit) -> Values | None:
    return None if shows_the_reason(hit) or re.search(_A_DOWNLOAD_PROXIES, around(hit, 2)) else {}
