"""Each fix in nginx's words, which the case runs, and in ingress-nginx's, which are read from its manual."""

from dataclasses import dataclass

from triton_casebook.view.cards import Table

_ANNOTATION = "nginx.ingress.kubernetes.io/"


@dataclass(frozen=True)
class Fix:
    directives: str
    ingress: str
    cost: str


FIXES = {
    "larger body": Fix(
        "client_max_body_size 8m;",
        f'{_ANNOTATION}proxy-body-size: "8m"',
        "Fix for single requests. Any client can then send that much. A long gRPC stream still gets there.",
    ),
    "no body limit": Fix(
        "client_max_body_size 0;",
        f'{_ANNOTATION}proxy-body-size: "0"',
        "Fix for streams. Nothing bounds a request then, so set it for the gRPC route alone.",
    ),
    "longer time-out": Fix(
        "proxy_read_timeout 300s; grpc_read_timeout 300s;",
        f'{_ANNOTATION}proxy-read-timeout: "300", for gRPC too',
        "Fix. A request that really hangs keeps its connection for that long.",
    ),
    "events not compressed": Fix(
        "gzip on; gzip_types application/json;",
        'gzip-types in the ConfigMap, without text/event-stream or "*"',
        "Fix. The events travel at their full size.",
    ),
    "buffering off": Fix(
        "gzip on; gzip_types text/event-stream; proxy_buffering off;",
        f'{_ANNOTATION}proxy-buffering: "off", its default',
        "Fix. A slow client then holds its connection to Triton for as long as it reads.",
    ),
}


def spellings(*names: str) -> Table:
    """These fixes, or all of them."""
    rows = [[name, FIXES[name].directives, FIXES[name].ingress] for name in names or FIXES]
    return Table(["Fix", "nginx (run here)", "ingress-nginx (read from its manual)"], rows)
