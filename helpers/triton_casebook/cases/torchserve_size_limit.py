"""pytorch/serve issue 1219: both server limits are raised, and the client's own still refuses."""

from functools import partial

from triton_casebook.bundled import DATA
from triton_casebook.engine.case import Case, Plan
from triton_casebook.servers.torchserve import TorchServe, fetch_torchserve, start_torchserve
from triton_casebook.sizes.hops import draw_torchserve_hops
from triton_casebook.sizes.masks import judge_masks, request_masks

_REPORTED_SETTINGS = {"TS_MAX_REQUEST_SIZE": "10000000", "TS_MAX_RESPONSE_SIZE": "10000000"}
_REPORTED = partial(request_masks, pixels=5_649_467)  # protobuf adds five bytes

CASE = Case(
    name="torchserve-size-limit",
    family="size",
    notebook="04_message_size_torchserve",
    title="TorchServe seems to ignore max_response_size",
    symptom="RESOURCE_EXHAUSTED: Received message larger than max (5649472 vs. 4194304)",
    cause="The server sent the whole response. The client's gRPC channel refused it at its default, 4 MiB.",
    fix="Set grpc.max_receive_message_length on the client's channel.",
    affected="Any gRPC client with default limits; reported on TorchServe 0.4.1, shown on 0.12.0",
    product="TorchServe",
    downloads={"TorchServe": fetch_torchserve},
    version=TorchServe.version,
    decisive="reported size",
    start=partial(start_torchserve, DATA / "torchserve/mask.py", _REPORTED_SETTINGS),
    pictures=lambda run: [draw_torchserve_hops(t) for t in run.trials if t.role == "fault" and t.facts],
    plans=[
        Plan("4 MB prediction", "control", partial(request_masks, pixels=4_000_000), judge_masks),
        Plan("reported size", "fault", _REPORTED, judge_masks),
        Plan(
            "client's limit raised",
            "fix",
            partial(_REPORTED, client_limit=16 * 2**20),
            judge_masks,
            cost="Fix. Every client must set it, and may then hold a message of that size for each call.",
        ),
    ],
)
