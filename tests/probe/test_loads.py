"""``probe --load`` on models that each go wrong in one way, over gRPC and over HTTP."""

import contextlib
import html
import http.client
import http.server
import json
import re
import threading
from pathlib import Path

import pytest

import triton_casebook as casebook
from probe_models import MODELS, SECRET, actor, serve
from support import cli, cli_json
from triton_casebook.probe import probe
from triton_casebook.view.cards import MARKS

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def server():
    with serve(MODELS.only(*set(MODELS) - {"selfish", "stateful"})) as running:
        yield running


@pytest.fixture(params=["grpc", "http"])
def url(request, server):
    return server.url if request.param == "grpc" else f"http://{server.http.address}"


def load(url, model, **bounds):
    return probe(url, model, load=True, **{"requests": 40, **bounds})


def found(result, code):
    (finding,) = [each for each in result.findings if each.code == code]
    return finding


def inputs(tmp_path, *values):
    (tmp_path / "in.json").write_text(json.dumps({"data": [{"X": [value]} for value in values]}))
    return tmp_path / "in.json"


def test_a_healthy_model_gets_a_tick_and_no_trial_that_cannot_fail(url):
    result = load(url, "echo")
    assert (result.conclusion.tone, result.conclusion.exit_status) == ("good", 0)
    assert [(t.name, t.total) for t in result.run.trials if t.ran][0] == ("whole responses", 40)
    assert all(trial.ran for trial in result.run.trials) and "order" not in repr(result)
    stored = "".join(path.read_text(errors="replace") for path in result.run.folder.rglob("*.*"))
    assert "SERVICE_API_KEY" in stored and SECRET not in stored + str(result.run.files)


@pytest.mark.parametrize(("model", "tone", "status"), [("crasher", "unsure", 2), ("omitting", "fault", 1)])
def test_every_way_of_showing_it_gives_one_verdict(server, tmp_path, model, tone, status):
    done = cli("probe", "--url", server.url, "--model", model, "--load", "--html", tmp_path / "live.html")
    folder = done.stdout.rpartition("Stored in ")[2].strip()
    reopened = casebook.open_run(folder)
    conclusion = reopened.conclusion
    assert (conclusion.tone, conclusion.exit_status, done.returncode) == (tone, status, status)
    assert conclusion.headline.startswith(f"{model} on Triton 2.51")
    assert done.stdout.startswith(repr(reopened))
    shown = cli_json("show", folder, "--html", tmp_path / "stored.html")
    assert shown["conclusion"] == conclusion.to_json() and shown["findings"]
    pages = [(tmp_path / name).read_text() for name in ("live.html", "stored.html")]
    for text in (repr(reopened), reopened._repr_html_(), *pages):
        text = html.unescape(re.sub(r"src=\"[^\"]+", "", text))
        assert re.search("[✓✗?] .*", text)[0].startswith(
            f"{MARKS[tone]} {conclusion.headline.splitlines()[0]}"
        )
        assert str(server.process.workspace.folder) not in text and shown["findings"][0]["code"] in text
    assert bool(re.search(r"\.\.\./crasher/1/model.py", pages[0])) == (model == "crasher")


@pytest.mark.parametrize(("model", "output"), [("omitting", "MARGIN"), ("forgetful", "Z")])
def test_a_missing_output_is_named(url, model, output):
    result = load(url, model)
    finding = found(result, "output-missing")
    assert (finding.severity, finding.tensors) == ("warning", (output,)) and output in finding.message
    assert "forgetful" in f"{finding.model} {finding.message}"
    assert not any(trial.status == "no fault seen" for trial in result.run.trials)


def test_a_cache_hides_no_broken_subset(url, server):
    before = server.statistics("echo").execution_count
    result = load(url, "cached")
    assert (result.run["output subsets"].faults, result.run["output subsets"].total) == (2, 2)
    assert server.statistics("echo").execution_count - before >= 2 * 40


def test_a_count_that_is_always_in_disorder_is_only_suspected_without_a_counter(url):
    result = load(url, "garbled")
    assert [trial.name for trial in result.run.trials] == ["whole responses", "answers compared"]
    assert (result.conclusion.tone, result.conclusion.exit_status) == ("unsure", 0)
    assert "--counter" in result.not_seen[0]


def test_a_counter_shows_the_disorder(url):
    result = load(url, "garbled", counter="Y")
    assert (result.run["order on a stream"].faults, result.run["order on a stream"].total) == (40, 160)
    assert "within each request" in found(result, "reordering-seen").message
    assert any("arrival" in picture.alt for picture in casebook.open_run(result.run.folder).pictures())


def test_a_gateway_with_a_path_and_a_size_limit(server):
    class Gateway(http.server.BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if len(body) > 50_000 or not self.path.startswith("/triton/"):
                return self.send_error(413 if body else 404)
            with contextlib.closing(http.client.HTTPConnection(server.http.address, timeout=10)) as triton:
                triton.request(self.command, self.path.removeprefix("/triton"), body, dict(self.headers))
                answer = triton.getresponse()
                self.send_response(answer.status)
                for name, value in answer.getheaders():
                    self.send_header(name, value)
                self.end_headers()
                return self.wfile.write(answer.read())

        do_GET = do_POST = relay

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Gateway) as gateway:
        threading.Thread(target=gateway.serve_forever, args=(0.05,), daemon=True).start()
        try:
            result = load(f"http://127.0.0.1:{gateway.server_port}/triton/", "echo", concurrency=2)
        finally:
            gateway.shutdown()
    sizes = result.run["largest message"].history.groupby("outcome")["request_bytes"]
    assert 48_900 < sizes.max()["ok"] <= 50_000 < sizes.min()["fault"]
    assert "413" in found(result, "largest-message").message


def test_a_missing_final_flag_is_told_from_bad_inputs(url):
    result = load(url, "endless", timeout=1)
    fix = found(result, "load-inconclusive").fix
    assert result.conclusion.exit_status == 2 and "FINAL" in fix and "--input-data" not in fix


def test_a_stream_with_no_response_is_no_pass(url, tmp_path):
    assert found(load(url, "garbled", input_data=inputs(tmp_path, 0)), "no-response").severity == "warning"


def test_refused_inputs_get_the_advice_that_fits(server, tmp_path):
    def advice(**bounds):
        return found(load(server.url, "picky", **bounds), "load-inconclusive").fix

    assert "--input-data" in advice()
    assert "your inputs" in advice(input_data=inputs(tmp_path, 1))
    assert "Other requests passed" in advice(input_data=inputs(tmp_path, 2, 1))


def test_a_step_that_starves_the_next_is_named(server):
    assert "'forgetful' left out an output" in found(load(server.url, "starving"), "load-inconclusive").fix


def test_a_chain_is_not_suspected_of_the_join_race(server):
    assert load(server.url, "cached").run["deadlock rate"].status == "no fault seen"


def test_the_limits_of_the_path_are_found_without_running_the_model(url, server):
    def counted():
        stats = server.statistics("echo")
        return stats.execution_count, stats.inference_stats.fail.count

    runs, failures = counted()
    run = load(url, "echo").run
    trial, compared = run["largest message"], run["answers compared"].total
    assert trial.status == "no fault seen" and trial.history["request_bytes"].max() > 8 * 2**20
    assert counted() == (runs + 40 + compared, failures)


def test_a_load_that_leaves_a_model_hung_stops_and_says_so_first(tmp_path):
    with serve(casebook.Models({"locker": actor("hang_on_seven")})) as hanging:
        result = load(hanging.url, "locker", input_data=inputs(tmp_path, 1, 7), timeout=1)
    assert [(trial.name, trial.total) for trial in result.run.trials][-1] == ("one more request", 1)
    assert result.run.trials[0].total == 2 and result.findings[0].code == "model-hung"
    assert "left the model hung" in repr(result).splitlines()[0] and result.conclusion.exit_status == 1


def test_a_slow_model_passes_and_is_not_flooded(server, tmp_path):
    result = load(server.url, "sleeper", input_data=inputs(tmp_path, 600), seconds=1, concurrency=64)
    assert result.conclusion.exit_status == 0 and result.run["whole responses"].status == "no fault seen"
    assert result.run["whole responses"].history["in_flight"].max() == 1


def test_a_fast_step_before_a_slow_one_is_a_backlog(server, tmp_path):
    result = load(server.url, "flooding", input_data=inputs(tmp_path, 8), requests=1)
    finding = found(result, "step-backlog")
    assert (finding.model, finding.steps) == ("flooding", (1,)) and "max_inflight" not in finding.fix


def test_sequences_are_sent_only_when_allowed(url):
    with pytest.raises(casebook.CasebookError, match="--sequences"):
        load(url, "hasty")
    finding = found(load(url, "hasty", sequences=1, pause=0.8), "start-flag-seen")
    assert "idles out after 300 ms" in finding.message and "max_sequence_idle" in finding.fix


def test_a_server_that_dies_gets_no_tick():
    with serve(casebook.Models({"killer": actor("die")})) as dying:
        result = load(dying.url, "killer")
    assert (result.conclusion.tone, result.conclusion.exit_status) == ("unsure", 2)
    assert "log" in found(result, "load-inconclusive").fix


def test_a_full_dev_shm_ends_the_search():
    try:
        small = serve(
            MODELS.only("echo"), "--backend-config=python,shm-growth-byte-size=1048576", shm_bytes=2**23
        )
    except casebook.errors.NotRunnable as reason:
        pytest.skip(str(reason))
    with small:
        assert load(small.url, "echo").conclusion.tone == "good"
        result = load(small.url, "echo", max_bytes=2**24)
        assert "/dev/shm" in found(result, "shm-exhausted").fix and result.conclusion.exit_status == 1
        assert result.run["largest message"].faults == 1
        assert "/dev/shm" in found(probe(small.url), "failures-counted").message


def test_an_early_probe_reopens_with_its_model_and_findings():
    run = casebook.open_run(Path(__file__).parents[1] / "promises/runs/b2f768d/probe")
    assert run.conclusion.headline.startswith("chain on Triton 2.51.0: output subsets: fault in 2 of 2")
    assert [each["code"] for each in run.findings][:2] == ["output-subset", "subset-failure-seen"]
    assert run.pictures()[0].title.startswith("chain has 2 warnings")
