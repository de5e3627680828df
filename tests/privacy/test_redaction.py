"""Free text is redacted, and structure never is."""

import gzip
import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import triton_casebook as casebook
from support import cli
from triton_casebook.privacy import hide, keep, redactor, scrub
from triton_casebook.runs import Run, Trial
from triton_casebook.runs.provenance import provenance
from triton_casebook.runs.store import RunWriter

SECRET = "s3cr3t-va1ue"


def stored(details, files=None, outcome="fault", **about):
    history = pd.DataFrame({"outcome": outcome, "detail": details})
    trial = Trial("order", "fault", history, server={"name": "triton", "version": "2.51.0"})
    return RunWriter(Run("probe", provenance(), [trial], files or {}, **about)).save()


def everything_in(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return b"".join(gzip.decompress(f.read_bytes()) if f.suffix == ".gz" else f.read_bytes() for f in files)


@pytest.mark.parametrize("value", ["fault", "order", "triton", "2.51.0", "requests", "ranker", "rank"])
def test_a_header_value_that_is_also_structure_harms_no_run(value):
    hide(value)
    files = {"configs/ranker.pbtxt": 'name: "ranker"'}
    run = casebook.open_run(stored(["ranker failed"], files, subject="ranker"))
    (trial,) = run.trials
    assert (trial.name, trial.role, trial.unit, trial.faults) == ("order", "fault", "requests", 1)
    assert (run.subject, run.files, trial.example) == ("ranker", files, "ranker failed")
    assert trial.server == {"name": "triton", "version": "2.51.0"}


@pytest.mark.parametrize("value", ["1024", "dims", "TYPE_FP32"])
def test_a_stored_config_and_json_still_parse(value):
    hide(value)
    config = "input { dims: [1024] data_type: TYPE_FP32 }"
    files = {"configs/m.pbtxt": f"{config} # {value}", "counters.json": '{"dims": 1024}'}
    found = casebook.open_run(stored([""], files)).files
    assert (
        found["configs/m.pbtxt"].startswith(f"{config} # ")
        and value not in found["configs/m.pbtxt"][len(config) :]
    )
    assert json.loads(found["counters.json"]) == {"dims": 1024}


def test_a_name_that_holds_a_secret_word_stays():
    hide("team-blue")
    keep("team-blue-ranker")
    assert scrub("team-blue-ranker refused team-blue") == "team-blue-ranker refused <secret>"


@given(st.text(st.characters(min_codepoint=33, max_codepoint=126), min_size=1, max_size=12))
def test_a_secret_is_hidden_however_it_is_escaped(tail):
    secret = f"Zq9{tail}Zq9"
    hide(secret)
    for quoted in (secret, repr(secret), json.dumps(secret), json.dumps(json.dumps(secret))):
        assert "Zq9" not in scrub(f"refused: {quoted}.")
    del redactor._hidden[secret]


@pytest.mark.parametrize(
    "config",
    [
        f'parameters {{ key: "HF_TOKEN" value {{ string_value: "{SECRET}" }} }}',
        f"parameters: [{{\n  key: 'db.password',  # ours\n  value: {{\n string_value: '{SECRET}'}}\n}}]",
        f'parameters {{ value {{ string_value: "{SECRET}" }} key: "aws_secret_access_key" }}',
        json.dumps({"parameters": {"apiKey": {"string_value": SECRET}}}),
    ],
)
def test_a_secret_parameter_is_hidden_in_the_config_and_where_it_is_echoed(config):
    folder = stored([f"cannot log in with {SECRET}"], {"logs/1.log": SECRET, "configs/m.pbtxt": config})
    assert SECRET.encode() not in everything_in(folder)
    shared = casebook.open_run(folder).files["configs/m.pbtxt"]
    assert shared.replace("# ...", "# ours") == config.replace(SECRET, "<secret>")


def test_credentials_are_known_by_their_look():
    text = f"GET https://me:pw@example.com with hf_{'a' * 34}"
    assert scrub(text) == "GET https://<secret>@example.com with <secret>"


def test_no_stored_cell_is_a_formula_and_each_reads_back():
    details = ["=1+cmd", " @SUM(A1)", "-2", "+3", "'quoted", "\tx", "plain", ""]
    folder = stored(details)
    raw = pd.read_csv(next(folder.glob("histories/*")), keep_default_na=False)["detail"]
    assert not [cell for cell in raw if cell.lstrip().startswith(("=", "+", "-", "@"))]
    assert list(casebook.open_run(folder).trials[0].history["detail"]) == details


@pytest.mark.parametrize("command", ["probe", "reproduce"])
@pytest.mark.parametrize(
    "words",
    [["--header", "Authorization:", "Bearer", SECRET], ["--header=x-key:", SECRET], ["--header", SECRET]],
)
def test_an_unquoted_header_is_not_repeated(command, words):
    done = cli(command, *(["reordering"] if command == "reproduce" else ["--model", "m"]), *words)
    assert done.returncode == 2 and SECRET not in done.stderr + done.stdout
    assert "name: value" in done.stderr.lower()
