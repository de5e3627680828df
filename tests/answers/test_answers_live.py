"""``probe --load`` on faulty models and their sound twins, and ``probe --serve``."""

import gzip

import pytest

import answer_kinds as kinds
import triton_casebook as casebook
from answer_harness import chain, model
from probe_models import actor, serve
from support import cli, cli_json
from triton_casebook.probe import probe
from triton_casebook.probe.findings import ANSWERS

pytestmark = pytest.mark.live
FAULTY = [
    kinds.SplitsByRequest,
    kinds.PadsTokens,
    kinds.Totals,
    kinds.Speaks,
    kinds.Shuffles,
    kinds.ReturnsOneRow,
]
FAULTY += [kinds.Converses, kinds.Cached]
SOUND = [kinds.Tokenises, kinds.Speaks, kinds.ParsesNumbers, kinds.Counts, kinds.CachedSampler, kinds.Doubles]
PRIVATE = "Wanda Quillfeather owes 48151.62"


@pytest.fixture(scope="module")
def server():
    models = {f"{kind.__name__}_faulty": model(kind, faulty=True) for kind in FAULTY}
    models |= {kind.__name__: model(kind) for kind in SOUND}
    steps = [("Doubles", kinds.Doubles), ("SplitsByRequest_faulty", kinds.SplitsByRequest)]
    models["inner"] = chain(*steps)
    models["outer"] = chain(steps[0], ("inner", kinds.Doubles), steps[0])
    with serve(casebook.Models(models)) as running:
        yield running


def load(url, name, **bounds):
    bounds = {"sequences": 100} if name.startswith("Converses") else {"requests": 200, **bounds}
    return probe(url, name, load=True, seconds=60, **bounds)


def stored(result):
    files = [path for path in result.run.folder.rglob("*") if path.is_file()]
    contents = [
        gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in files
    ]
    return b"".join(contents).decode() + repr(result) + str(result.to_json())


@pytest.mark.parametrize("kind", FAULTY, ids=lambda kind: kind.__name__)
def test_a_fault_is_found_and_named(server, kind):
    result = load(server.url, f"{kind.__name__}_faulty")
    assert result.conclusion.exit_status == 1 and f": {kind.finds} in " in result.conclusion.headline


@pytest.mark.parametrize("kind", SOUND, ids=lambda kind: kind.__name__)
def test_a_sound_model_gets_a_tick_only_if_it_could_be_judged(server, kind):
    conclusion = load(server.url, kind.__name__).conclusion
    assert (conclusion.tone, conclusion.exit_status) == ("good" if kind.can_be_judged else "unsure", 0)
    assert bool(conclusion.not_seen) != kind.can_be_judged


@pytest.mark.parametrize(("name", "tone"), [("Speaks", "good"), ("Speaks_faulty", "fault")])
def test_streams_are_compared_over_http(server, name, tone):
    assert load(f"http://{server.http.address}", name, requests=60).conclusion.tone == tone


def test_the_first_step_that_goes_wrong_is_named_and_the_page_shows_whose_answer_came(server):
    result = load(server.url, "outer", requests=500)
    finding = result.findings[0]
    assert finding.steps == (1,) and finding.message.startswith(
        "'SplitsByRequest_faulty', inside step 'inner', is"
    )
    assert any("another input's" in each.title for each in casebook.open_run(result.run.folder).pictures())


def test_equal_entries_are_one_input(server):
    result = load(server.url, "Doubles", input_data={"data": [{"X": [1, 2, 3, 4]}] * 3})
    assert result.conclusion.tone == "unsure" and "one distinct input" in result.not_seen[0]
    assert set(result.run[ANSWERS].history["input"]) == {1}


@pytest.mark.parametrize(
    ("name", "tensor", "status"), [("Speaks_faulty", "PROMPT", 1), ("ParsesNumbers", "TEXT", 2)]
)
def test_no_value_of_the_readers_is_kept_even_where_an_error_quotes_it(server, name, tensor, status):
    data = [{tensor: [f"{number} {PRIVATE}"]} for number in range(12)]
    result = load(server.url, name, input_data={"data": data})
    assert result.conclusion.exit_status == status
    assert not [word for word in ("Wanda", "Quillfeather", "48151") if word in stored(result)]
    assert status == 1 or "could not convert string to float" in repr(result)


def test_a_repository_is_served_probed_and_stopped(tmp_path):
    elsewhere = casebook.servers.Model('backend: "tensorrt"', {"1/model.plan": b""})
    steps = {"wide": model(kinds.ReturnsDoubles, faulty=True), "last": model(kinds.Doubles)}
    pipeline = chain(("wide", kinds.Doubles), ("last", kinds.Doubles))
    casebook.Models({**steps, "pipeline": pipeline, "engine": elsewhere}).write(tmp_path)
    found = cli_json("probe", "--serve", tmp_path, "--model", "pipeline", "--load", status=1)
    assert "Step 'wide' is the first to go wrong" in found["conclusion"]["headline"]
    assert "'engine'" in found["notes"][-1]
    for options, said in (
        ((), "TRITON_CASEBOOK_SERVER"),
        (("--load",), "--model"),
        (("--url", "127.0.0.1:1"), "URL"),
    ):
        done = cli("probe", "--serve", tmp_path, *options)
        assert done.returncode == 2 and said in done.stderr


def test_a_served_model_that_kills_its_server_gets_no_tick(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CA_CERT", str(tmp_path / "of another server.pem"))
    casebook.Models({"killer": actor("die")}).write(tmp_path)
    result = probe(serve=tmp_path, load=True)
    assert result.conclusion.exit_status == 2 and "The server ended" in repr(result)
