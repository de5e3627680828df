import numpy as np
import pytest
import tritonclient.grpc as grpcclient
from tritonclient.utils import InferenceServerException

from triton_casebook import Models, open_run, sizes, start_triton
from triton_casebook.cases import get_case
from triton_casebook.engine.session import Session
from triton_casebook.errors import CasebookError, NotRunnable
from triton_casebook.load import Calls, infer_request
from triton_casebook.servers import Triton
from triton_casebook.servers.endpoint import Endpoint
from triton_casebook.servers.perf import run_perf
from triton_casebook.sizes.images import judge_images, run_perf_client, send_images

pytestmark = pytest.mark.live
CASE = "batch-size-limit"
REPORTED = "GRPC Execute Failed, message: Received message larger than max (4817136 vs. 4194304)"
IMAGE_DATA = {"data": [{"input": [sizes.sample_jpeg().decode()]}]}


@pytest.fixture(scope="module")
def case():
    with Session(get_case(CASE)) as session:
        yield session


def test_every_fault_is_at_the_reported_size_and_every_fix_holds(case):
    for plan in get_case(CASE).plans:
        if plan.in_reproduce:
            trial = case.run(plan.name)
            assert trial.status == ("fault seen" if plan.role == "fault" else "no fault seen"), trial
            assert trial.example == (REPORTED if plan.role == "fault" else None)
    assert case.result.verdict == "reproduced"


def test_live_refusals_equal_the_computed_sizes_and_draw_from_a_stored_run(case):
    history = case.run("batch sweep", concurrency=[6, 7, 9]).history
    assert history.groupby("concurrency")["refused_bytes"].max().to_dict() == {6: 0, 7: 4214994, 9: 5419278}
    titles = [picture.title for picture in open_run(case.result.folder).pictures() if picture.render()]
    assert "At 602,142 bytes an image, a batch of 6 passes and one of 7 fails" in titles


@pytest.mark.parametrize("protocol", ["gRPC", "HTTP"])
def test_the_old_perf_client_gets_the_reported_error_on_eight_threads(case, protocol):
    trial = case.explore(f"perf_client at 8, {protocol}")
    assert (trial.faults, trial.example) == (8, REPORTED)


def test_a_perf_client_that_fails_otherwise_is_no_fault_and_no_pass(case):
    history = run_perf_client(case.server(), "image_held", "not a range").history
    assert history["outcome"].tolist() == ["error"]


def test_perf_analyzer_measures_throughput_and_keeps_its_deadline(case):
    server = case.server()
    result = run_perf(server, "image_reported", ["-p", "300", "-s", "999"], input_data=IMAGE_DATA)
    assert result.throughput > 0 and list(result.throughputs) == [1] and not result.errors
    with pytest.raises(CasebookError, match="measured no throughput"):
        _ = run_perf(server, "no such model").throughput
    with pytest.raises(CasebookError, match="did not finish in 0.3 s"):
        run_perf(server, "image_reported", input_data=IMAGE_DATA, seconds=0.3)


def test_perf_tools_are_not_given_secrets(case):
    with Triton(Endpoint(case.server().url, headers={"key": "value"})) as server, pytest.raises(NotRunnable):
        run_perf(server, "image_reported")


@pytest.mark.parametrize("model", ["image_held", "image_direct"])
def test_a_bad_image_fails_alone(case, model):
    requests = [
        infer_request(model, {"input": np.array([[x]], object)}) for x in (sizes.sample_jpeg(), b"no")
    ]
    with Calls(case.server(), 2) as calls:
        calls.wait([calls.send(request) for request in requests])
    history = calls.history()
    assert history["outcome"].tolist() == ["ok", "error"]
    assert "not a base64 JPEG" in history["detail"][1]


def test_a_clean_run_with_no_large_batch_is_in_doubt(case):
    with start_triton(case.models.only("image_held").edited("image_held", "dynamic_batching", "#")) as server:
        recorded = send_images(server, "image_held", 8, rounds=1)
    assert judge_images(recorded, "").doubt == "Triton never formed a batch of 7"


def test_channel_args_drop_the_limits_of_plain_tritonclient_and_keepalive_options_do_not(case):
    jpegs = grpcclient.InferInput("input", [8, 1], "BYTES")
    jpegs.set_data_from_numpy(np.full((8, 1), sizes.sample_jpeg(), object))

    def infer(**settings):
        with grpcclient.InferenceServerClient(case.server().url, **settings) as client:
            return client.infer("image_direct", [jpegs], client_timeout=15).as_numpy("output")

    assert len(infer(keepalive_options=grpcclient.KeepAliveOptions(keepalive_time_ms=60_000))) == 8
    with pytest.raises(InferenceServerException, match=r"RESOURCE_EXHAUSTED.*vs\. 4194304"):
        infer(channel_args=[("grpc.keepalive_time_ms", 60_000)])


def test_the_hop_works_uploaded_and_under_a_long_temporary_path_with_spaces(tmp_path, monkeypatch):
    folder = tmp_path / ("a long name " * 12)
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    with (
        start_triton(
            Models.bundled("start").only("double"), args=["--model-control-mode=explicit"]
        ) as server,
        Session(get_case(CASE), url=server.url, upload=True) as session,
    ):
        assert session.run(get_case(CASE).decisive).example == REPORTED
        assert "TRITON_HTTP_URL" in session.run("perf_client at 8, HTTP").not_run
