"""Each entry that is marked live is provoked on an old and a new release, and the real text is explained."""

import os
from dataclasses import replace

import pytest

from explain.provocations import CALLS, MORE
from triton_casebook.explain import explain
from triton_casebook.explain.catalogue import ENTRIES
from triton_casebook.explain.everyday import MISTAKES, Bench, Request
from triton_casebook.explain.everyday.mistakes import CODE
from triton_casebook.servers import Models, start_triton
from triton_casebook.servers.models import Model
from triton_casebook.servers.process import StartFailed

RELEASES = ["2.33", "2.51"]
ALL = [*MISTAKES.values(), *MORE]
INSTALLED = os.environ.get("TRITON_CASEBOOK_SERVER")
NOT_ON = {
    "2.33": {"input-bytes": "2.33 does not check it", "region-too-small": "it can crash 2.33"},
    "current": {"python-too-old": "its Python is new enough", "region-key-twice": "2.70 allows it"},
}
ON_A_CURRENT = {"batch_strategy": "path-escapes"}
AT_START = {"failed-to-load-all", "missing-model-file", "no-cuda"}
AT_LIMITS = {"shm-pool-full", "shm-pool-start", "stub-died", "queue-full", "deadline", "port-in-use"}
"""Those of test_live_limits.py."""
UNFINISHED = {"never-returned", "step-refused", "step-queue-full", "sequence-backlog"}
"""Those of test_unfinished.py."""


def test_live_means_provoked_here():
    provoked = {mistake.code for mistake in ALL} | set(CALLS) | AT_START | AT_LIMITS | UNFINISHED
    assert {code for code, entry in ENTRIES.items() if entry.evidence == "live"} == provoked


@pytest.fixture(scope="module", params=[*RELEASES, "current"])
def bench(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "current":
            patch.setenv("TRITON_CASEBOOK_SERVER", INSTALLED or pytest.skip("it needs an installed server"))
            made = Bench(None, [replace(m, code=ON_A_CURRENT.get(m.name, m.code)) for m in ALL])
        else:
            made = Bench(request.param, ALL)
        made.start_log = made.log()
        made.lacks = NOT_ON.get(request.param, {})
        yield made
        made.close()


@pytest.mark.live
def test_every_mistake_is_read_rightly_and_its_fix_works(bench):
    outcomes = [bench.make(name) for name in bench.mistakes]
    misread = {o.mistake.name: o for o in outcomes if not o.reading or o.reading.code != o.mistake.code}
    assert misread == {}
    assert {str(outcome.mended) for outcome in outcomes} == {"[[2.0, 2.0, 2.0]]"}


@pytest.mark.live
@pytest.mark.parametrize("code", CALLS)
def test_a_wrong_call(bench, code):
    if code in bench.lacks:
        pytest.skip(bench.lacks[code])
    with pytest.raises(Exception) as raised:  # noqa: B017 - each client has its own kind
        CALLS[code](bench.server())
    assert [found.code for found in explain(str(raised.value)).diagnoses] == [code], raised.value


@pytest.mark.live
def test_the_whole_log_gives_one_cause_for_each_model_that_failed(bench):
    result = explain(bench.start_log)
    failed = [
        m
        for m in bench.mistakes.values()
        if m.edit and not bench.server().has_model(m.name) and m.name != "step_is_broken"
    ]
    assert len(failed) > 35
    assert sorted((d.model, d.code) for d in result.diagnoses) == sorted((m.name, m.code) for m in failed)
    assert (result.unrecognised, str(result.triton)) == ([], bench.server().version)
    (package,) = (found for found in result.diagnoses if found.model == "missing_package")
    assert "step_is_broken" in package.advice and package.place.startswith("missing_package/1/model.py:3")
    (last,) = [line for line in bench.start_log.splitlines() if "failed to load all" in line]
    assert explain(last).diagnoses[0].code == "failed-to-load-all"


@pytest.mark.live
def test_with_the_repository_each_cause_has_its_line(bench, tmp_path):
    bench.server().models.write(tmp_path)
    for found in explain(bench.start_log, repo=tmp_path).diagnoses:
        assert f"{found.model}/config.pbtxt:" in found.advice or "model.py:" in found.advice, found
    (found,) = explain(bench.make("key_error").heard, repo=tmp_path).diagnoses
    assert 'model.py:15 says: y = np.float32(self.settings["gain"])' in found.advice


@pytest.mark.live
@pytest.mark.parametrize("release", RELEASES)
def test_a_healthy_verbose_log_gets_no_diagnosis(release):
    with start_triton(Models.bundled("everyday-errors"), release, args=["--log-verbose=3"]) as server:
        Request(model="pipeline").send(server)
        log = server.log()
    result = explain(log + "Signal (15) received.\n")
    assert (result.diagnoses, result.unrecognised, result.conclusion.tone) == ([], [], "plain")
    assert "no usable GPU" in result.harmless[0]


@pytest.mark.live
@pytest.mark.parametrize("release", RELEASES)
def test_a_missing_model_file(release):
    healthy = Models.bundled("everyday-errors")["scale"]
    misnamed = Model(healthy.text, {"1/main.py": healthy.files[CODE]})
    with pytest.raises(StartFailed) as raised:
        start_triton(Models({"scale": misnamed}), release)
    assert [(d.code, d.model) for d in explain(raised.value.log).diagnoses] == [
        ("missing-model-file", "scale")
    ]
