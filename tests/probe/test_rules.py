"""The rules as pure functions of counters and histories, and their page."""

import pandas as pd
import pytest

from probe_models import MODELS, actor
from triton_casebook import CasebookError
from triton_casebook.bundled import DOCS
from triton_casebook.checking.registry import reference, rules_in
from triton_casebook.configs.flow import DEADLOCK_ERROR
from triton_casebook.ensembles import check_configs
from triton_casebook.probe.bounds import Bounds
from triton_casebook.probe.counters import Counters, metrics_endpoint, parse_metrics
from triton_casebook.probe.findings import DEADLOCK, ORDER
from triton_casebook.probe.rules.counters import COUNTERS
from triton_casebook.probe.rules.trials import Loaded
from triton_casebook.probe.traffic import Sample, Traffic
from triton_casebook.runs import Trial
from triton_casebook.servers.endpoint import Endpoint
from triton_casebook.versions import parse_version

RULES = rules_in("triton_casebook.probe.rules")


def config(model, name="m"):
    found = model.config
    found.name = name
    return found


def served(count, queue, compute, **more):
    totals = {"succeeded": count, "items": count, "executions": count}
    return Counters(**totals | {"queue_seconds": count * queue, "compute_seconds": count * compute} | more)


def watched(seconds, pending, finished):
    return [Sample(n / 4, pending(n / 4), finished(n / 4)) for n in range(4 * seconds + 1)]


def codes(models, release="2.51"):
    return {
        (rule.code, remark.severity or rule.severity)
        for rule in RULES.values()
        if rule.topic == COUNTERS
        for model in models.values()
        for remark in rule.detect(model, models, parse_version(release))
    }


BATCHES, DELAYED = (
    "max_batch_size: 8",
    "max_batch_size: 8 dynamic_batching { max_queue_delay_microseconds: 50000 }",
)
STILL = watched(10, lambda t: 2, lambda t: 9)


@pytest.mark.parametrize(
    ("more", "counters", "samples", "expected"),
    [
        ("", served(500, 0.001, 0.02), [], set()),
        ("", served(500, 0.2, 0.02), [], {("queue-dominates", "warning")}),
        ("", served(500, 0, 0.02, failed=1), [], {("failures-counted", "info")}),
        ("", served(500, 0, 0.02, failed=50), [], {("failures-counted", "warning")}),
        (BATCHES, served(500, 0, 0.02), [], {("no-batching", "info")}),
        (BATCHES, served(500, 0.03, 0.02), [], {("no-batching", "warning")}),
        (BATCHES, served(500, 0.03, 0.02, items=4000), [], set()),
        (DELAYED, served(500, 0.05, 0.002), [], {("no-batching", "warning")}),
        (DELAYED, served(500, 0.05, 0.002, executions=100), [], set()),
        ("", served(9, 0, 0.02), STILL, {("requests-stuck", "warning")}),
        ("", served(9, 0, 12), STILL, set()),
        ("", served(9, 0, 4), watched(10, lambda t: 2, lambda t: int(t / 4)), set()),
        ("", served(9, 0, 1), watched(9, lambda t: int(5 * t), int), {("queue-growing", "warning")}),
        ("", served(9, 0, 1), watched(9, lambda t: 90 - int(t), int), set()),
        ("sequence_batching {}", served(9, 0.8, 0.01), [], {("sequence-slots-held", "warning")}),
        ("sequence_batching {}", served(9, 0, 0.01), STILL, {("requests-stuck", "warning")}),
        ("sequence_batching {}", served(9, 0.001, 0.01), [], set()),
    ],
)
def test_counters(more, counters, samples, expected):
    assert codes({"m": Traffic(config(actor("echo", more)), counters, counters, samples)}) == expected


def test_a_growing_queue_behind_a_stream_is_a_backlog():
    models = {name: Traffic(config(MODELS[name], name)) for name in ("flooding", "garbled", "slow_step")}
    models["slow_step"].latest = served(100, 2, 0.05)
    models["slow_step"].samples = watched(3, lambda t: int(40 * t), lambda t: int(20 * t))
    assert codes(models) == {("step-backlog", "warning")}
    (remark,) = RULES["step-backlog"].detect(models["flooding"], models, parse_version("2.63"))
    assert "grew from 0 to 120" in remark.message and "max_inflight_requests" in remark.fix


def advice(code, trial, release):
    configs = {name: config(MODELS[name], name) for name in ("flooding", "garbled", "slow_step")}
    configs["slow_step"].instance_group[0].count = 3
    found = check_configs(configs.values(), triton=release).findings
    (remark,) = RULES[code].detect(
        Loaded([trial], Bounds("flooding"), configs, parse_version(release), found)
    )
    return remark.fix


def test_advice_follows_the_release():
    history = pd.DataFrame(
        {"outcome": ["ok", "fault"], "detail": ["", DEADLOCK_ERROR], "kind": ["", "deadlock"]}
    )
    race = Trial(DEADLOCK, "fault", history)
    assert "pgrade to 2.36" in advice("deadlock-seen", race, "2.33")
    assert "pgrade" not in advice("deadlock-seen", race, "2.51")
    across, within = (
        Trial(ORDER, "fault", history, facts={"judged_by": f"N, within each {x}"})
        for x in ("stream", "request")
    )
    assert "pgrade to 2.49" in advice("reordering-seen", across, "2.48")
    assert "pgrade" not in advice("reordering-seen", across, "2.49")
    assert "preserve_ordering: true" in advice("reordering-seen", within, "2.51").split(".")[0]
    assert "one instance" in advice("reordering-seen", within, "2.70").split(".")[0]


@pytest.mark.parametrize("latency", [0.001, 2, 40])
def test_a_deadline_outlasts_the_queue_that_the_load_makes(latency):
    bounds = Bounds("m", concurrency=64)
    in_flight = bounds.in_flight(latency)
    assert bounds.wait(latency, in_flight) > 2 * latency * in_flight
    assert latency * in_flight <= max(latency, bounds.seconds)


def test_metrics_are_summed_over_versions_and_devices():
    text = "# TYPE nv_inference_request_success counter\r\n" + "".join(
        f'nv_inference_{name}{{model="a\\"b",version="{version}"{label}}} {value}\r\n'
        for version in (1, 2)
        for name, label, value in [
            ("request_success", ',gpu_uuid="GPU-0"', "1e3"),
            ("request_failure", ',reason="BACKEND"', 2),
            ("request_failure", ',reason="OTHER"', 0),
            ("pending_request_count", "", 3),
        ]
    )
    assert parse_metrics(text) == {'a"b': Counters(2000, 4, pending=6, reasons={"BACKEND": 4})}
    with pytest.raises(CasebookError, match="Prometheus"):
        parse_metrics('nv_inference_count{model="a"} NaN')


def test_headers_go_only_to_the_servers_own_host():
    server = Endpoint("127.0.0.1:8001", headers={"key": "value"})
    assert metrics_endpoint("127.0.0.1:8002", server).headers == {"key": "value"}
    assert not metrics_endpoint("http://127.0.0.2:8002/metrics", server).headers
    assert not metrics_endpoint(
        "127.0.0.1:8002", Endpoint("127.0.0.1:8001", True, headers=server.headers)
    ).headers


def test_the_page_lists_every_rule():
    assert reference(RULES.values()) in (DOCS / "probe.md").read_text(encoding="utf-8")


def test_a_queue_grows_by_requests_unless_a_batcher_joins_them():
    """Twenty requests a second reach a model that finishes ten."""

    def after(seconds, more):
        samples = watched(seconds, lambda t: 15 + int(10 * t), lambda t: int(10 * t))
        return Traffic(config(actor("echo", more)), latest=served(5, 1, 0.1), samples=samples)

    batcher = "max_batch_size: 8 dynamic_batching {}"
    for model, is_found in ((after(3, BATCHES), True), (after(3, batcher), False), (after(8, batcher), True)):
        assert (("queue-growing", "warning") in codes({"m": model})) == is_found
        assert model.needs_watching(model.watched_seconds) != is_found
