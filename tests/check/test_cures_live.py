"""What ``check`` says of a later release, and each cure that it advises or ``fix`` writes, run there."""

import json
import re
import subprocess
import sys
import urllib.error
import urllib.request

import grpc
import numpy as np
import pytest
import tritonclient.http as httpclient

from check.builders import STEP_CODE, decoupled_config, ensemble, step_config, write_repository
from check.load_oracle import COMPILER, compare_loads
from check.oracle import KEEP_RUNNING, Caller, run_oracle
from check.test_releases import BATCHER, DECOUPLED, ONE, ORDERED, PACKED, THREE, limited, pack
from triton_casebook import Models, start_triton
from triton_casebook.bundled import DATA
from triton_casebook.ensembles import check, fix
from triton_casebook.servers import Model, choose_installation
from triton_casebook.versions import CURES, KNOWN_FAULTS

pytestmark = pytest.mark.live

RESPONSES = 6  # of each decoupled step model
JITTER = ' parameters { key: "jitter" value { string_value: "0.002" } }'
TICK = ' parameters { key: "tick" value { string_value: "0.02" } }'
QUEUE = " dynamic_batching { preserve_ordering: true default_queue_policy { max_queue_size: %d } }"


@pytest.fixture
def release(current):
    return choose_installation().release


def chain(*steps):
    names = ["IN", *(f"t{index}" for index in range(len(steps) - 1)), "OUT"]
    links = zip(names, steps, names[1:], strict=False)
    return ensemble("IN", "OUT", *(" > ".join(link) for link in links), batch=8)


def step(setting):
    return step_config(batch=8, more=setting)


def beside_its_fix(folder, release):
    """The repository's models, and those of the fixed copy as ``<name>_fixed``. ``source`` is shared."""
    result = fix(folder, folder.with_name("fixed"), triton=release)
    assert not result.unfixed
    after = Models.read(result.out)
    names = [name for name in after if name != "source"]
    quoted = re.compile(f'"({"|".join(names)})"')
    renamed = {f"{n}_fixed": Model(quoted.sub(r'"\1_fixed"', after[n].text), after[n].files) for n in names}
    return Models.read(folder) | renamed


def stream(caller, name, seconds=30):
    """The responses to one request, or the error's text, or "hangs"."""
    try:
        return caller.ask(caller.request(name), seconds)
    except grpc.RpcError as error:
        assert error.code() == grpc.StatusCode.DEADLINE_EXCEEDED
        return "hangs"


def test_a_stream_keeps_its_order_exactly_where_check_says(tmp_path, release):
    settings = {
        "one": ONE,
        "three": THREE,
        "batcher": ONE + BATCHER,
        "three_batcher": THREE + BATCHER,
        "ordered": ONE + ORDERED,
        "three_ordered": THREE + ORDERED,
    }
    steps = {name: step(setting + JITTER) for name, setting in settings.items()}
    graphs = {f"via_{name}": chain("source", name) for name in settings}
    folder = write_repository(tmp_path / "models", source=decoupled_config(batch=8), **steps, **graphs)
    warned = {finding.model for finding in check(folder, triton=release).findings}
    with start_triton(beside_its_fix(folder, release)) as server, server.channel() as channel:
        caller = Caller(server, channel)
        caller.batch = 1
        in_order = stream(caller, "via_one")
        assert len(in_order) == RESPONSES

        def shuffles(name, tries):
            return any(stream(caller, name) != in_order for _ in range(tries))

        assert {name for name in graphs if shuffles(name, 300 if name in warned else 30)} == warned
        assert not [name for name in graphs if shuffles(f"{name}_fixed", 30)]


def test_what_hangs_or_overflows_and_each_cure_for_it(tmp_path, release):
    if not all(
        KNOWN_FAULTS[each].affects(release) for each in ("ordered-decoupled-hang", "inflight-limit-hang")
    ):
        pytest.skip("this release lacks one of the hangs")
    faulty = {
        "tts": chain("source", "speak"),
        "twice": limited(chain("source", "slow", "slow"), 1),
        "overflow": chain("source", "narrow"),
    }
    advised = {
        "model-for-each-step": limited(chain("source", "narrow", "wide"), 1),
        "inflight-within-queue": limited(chain("source", "narrow"), 2),
        "larger-queue": chain("source", "wide"),
    }
    folder = write_repository(
        tmp_path / "models",
        source=decoupled_config(batch=8),
        speak=step("instance_group { kind: KIND_CPU count: 2 }" + ORDERED + DECOUPLED),
        slow=step(ONE + TICK),
        narrow=step(ONE + TICK + QUEUE % 2),
        wide=step(ONE + TICK + QUEUE % RESPONSES),
        **faulty,
    )
    codes = {(f.model, f.code) for f in check(folder, triton=release).findings}
    assert codes >= {
        ("speak", "ordered-decoupled-hang"),
        ("twice", "inflight-limit-hang"),
        ("overflow", "step-queue-full"),
    }
    models = beside_its_fix(folder, release) | Models.read(write_repository(tmp_path / "more", **advised))
    with start_triton(models) as server, server.channel() as channel:
        caller = Caller(server, channel)
        caller.batch = 8  # so that the batcher takes one request at a time
        for name in (*advised, "twice_fixed", "overflow_fixed"):
            if name not in CURES or CURES[name].status(release) == "holds":
                assert len(stream(caller, name)) == RESPONSES, name
        speech = stream(caller, "tts_fixed")
        assert len(speech) == RESPONSES**2 and all(stream(caller, "tts_fixed") == speech for _ in range(10))
        assert all("Exceeds maximum queue size" in stream(caller, "overflow") for _ in range(2))
        assert stream(caller, "tts", seconds=3) == stream(caller, "twice", seconds=3) == "hangs"


def test_it_loads_and_is_ready_exactly_where_check_says(tmp_path, release):
    strategy = 'parameters { key: "TRITON_BATCH_STRATEGY_PATH" value { string_value: "/opt/batch.so" } }'
    folder = write_repository(
        tmp_path,
        **dict.fromkeys(["resnet (v2)", "m#2", "my model", "imports", "flag", "method"], step_config()),
        group=step_config(more='instance_group { name: "a!" kind: KIND_CPU }'),
        linked=step_config().replace('name: "x"', 'name: "x" label_filename: "labels.txt"'),
        strategy=step_config() + strategy,
        escaping=step_config() + PACKED,
        wrapped=step_config() + PACKED,
    )
    (folder / "linked/labels.txt").symlink_to(folder / "flag/config.pbtxt")
    pack(folder / "escaping/env.tgz", {"bin/activate": "", "lib/../x": ""})
    pack(folder / "wrapped/env.tgz", {"env/bin/activate": ""})
    (folder / "imports/1/model.py").write_text(f"import imp\n{STEP_CODE}")
    (folder / "flag/1/model.py").write_text(f"{STEP_CODE}\n    is_ready = True\n")
    (folder / "method/1/model.py").write_text(f"{STEP_CODE}\n    def is_ready(self):\n        return True\n")
    result = check(folder, triton=release, deployed=True)
    stopped = {f.model for f in result.findings if f.severity == "error" or f.code == "readiness-hook"}
    args = [*KEEP_RUNNING, "--strict-readiness=false", f"--model-repository={folder}"]
    with start_triton(Models(), args=args) as server:
        names = [model.name for model in result.models]
        assert {name for name in names if not server.call("ModelReady", name=name).ready} == stopped
    assert {"resnet (v2)", "imports"} <= stopped and not {"my model", "method"} & stopped


def test_both_cures_for_large_json(release):
    model = Model(step_config("data_type: TYPE_UINT8 dims: [-1]"), {"1/model.py": STEP_CODE.encode()})
    size = 65 * 1024 * 1024

    def answer_to_json(server):
        tensor = {"name": "unknown", "datatype": "UINT8", "shape": [1], "data": [1]}
        body = json.dumps({"inputs": [tensor]}).encode() + b" " * size
        url = f"http://{server.http.address}/v2/models/m/infer"
        with pytest.raises(urllib.error.HTTPError) as refusal:
            request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
            urllib.request.urlopen(request, timeout=60)
        return refusal.value.read().decode()

    # The input has a wrong name, so a request that passes the limit is refused before the model runs.
    with start_triton(Models({"m": model})) as server, server.http_client() as client:
        assert "--http-max-input-size" in answer_to_json(server)
        tensor = httpclient.InferInput("unknown", [size], "UINT8")
        tensor.set_data_from_numpy(np.zeros(size, np.uint8))
        with pytest.raises(httpclient.InferenceServerException, match="'unknown'"):
            client.infer("m", [tensor])
    with start_triton(Models({"m": model}), args=[f"--http-max-input-size={2 * size}"]) as server:
        assert "'unknown'" in answer_to_json(server)


def test_the_flag_for_clients_shared_memory(release):
    if CURES["allow-client-shm"].status(release) == "harms":
        pytest.skip("this release has no such flag")
    for flag, is_refused in (("false", True), ("true", False)):
        with start_triton(Models(), args=[f"--allow-client-shm={flag}"]) as server:
            with pytest.raises(httpclient.InferenceServerException) as refusal:
                server.client().register_system_shared_memory("region", "/casebook_no_such_region", 8)
            assert ("--allow-client-shm" in str(refusal.value)) == is_refused


def test_random_ensembles_and_their_pass_through_steps(current):
    outcome = run_oracle(range(36))
    assert outcome.disagreements == [] and outcome.counts["rewired"] >= 5


@pytest.mark.skipif(not COMPILER, reason="the stand-in backend needs a C compiler")
def test_mutant_models(current):
    outcome = compare_loads(range(100))
    assert outcome.disagreements == [] and outcome.counts["agree: refused"] >= 20


def run_report(version):
    report = DATA / "reports/ordered-decoupled-hang"
    with start_triton(report / "models", version) as server:
        command = [sys.executable, report / "client.py", server.url]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    return done.returncode, done.stdout


def test_the_published_hang(release):
    status, said = run_report(None)
    assert status == KNOWN_FAULTS["ordered-decoupled-hang"].affects(release), said
    assert not status or "Client 1 got 1 of 3 responses.\nClient 2 got 0 of 3" in said


def test_the_published_hang_is_absent_from_the_newest_wheel():
    assert run_report("2.51")[0] == 0
