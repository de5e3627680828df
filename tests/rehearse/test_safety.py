"""Nothing of the reader's is run or leaked, and nothing is lost."""

import ast
import errno
import json
import re

import pytest
from google.protobuf import text_format
from google.protobuf.json_format import ParseDict
from hypothesis import given
from hypothesis import strategies as st
from tritonclient.grpc.model_config_pb2 import ModelConfig

from check.builders import ensemble, step_config, write_repository
from rehearse.deployments import chain
from support import cli, cli_json
from triton_casebook import CasebookError, Models, open_run
from triton_casebook.configs.model import ParsedModel
from triton_casebook.engine.substitutes import Aliases, safe_name
from triton_casebook.rehearse import reduce, rehearse, settings
from triton_casebook.rehearse.reducing.bug_report import claimed
from triton_casebook.servers.shell import unsafe_characters

TOP, SECRET = "resnet (v2)", "hf_SecretOfAParameter"
TENSOR = "T\"'\\\n```\n# x <b>$y$"


def marked(descriptor, path=""):
    """A config in which every string, at any depth, is its own path."""
    values = {}
    for field in descriptor.fields:
        place, kind = f"{path}.{field.name}", field.message_type
        if kind and kind.GetOptions().map_entry:
            entry = marked(kind, place)
            values[field.name] = {entry.get("key", 1): entry.get("value", 1)}
        elif kind or field.type == field.TYPE_STRING:
            value = marked(kind, place) if kind else place
            values[field.name] = [value] if field.is_repeated else value
    return values


def without_rivals(values, descriptor, choice):
    """Of the members of a oneof, one."""
    for group in descriptor.oneofs:
        names = [field.name for field in group.fields if field.name in values]
        values = {
            key: each for key, each in values.items() if key not in names or key == names[choice % len(names)]
        }
    for field in descriptor.fields:
        if field.name in values and field.message_type and not field.is_repeated:
            values[field.name] = without_rivals(values[field.name], field.message_type, choice)
    return values


@pytest.mark.parametrize("scheduler", range(3))
def test_of_all_text_in_a_config_only_names_reach_a_stand_in(scheduler):
    values = without_rivals(marked(ModelConfig.DESCRIPTOR), ModelConfig.DESCRIPTOR, scheduler)
    model = ParsedModel("m", ParseDict(values, ModelConfig()))
    assert str(model.config).count('".') > 30
    for config in (settings.ensemble_config(model, []), settings.step_config(model, 8, [])):
        left = set(re.findall(r'"\.([\w.]+)"', str(config)))
        names = (
            r"name|(in|out)put\.name|batch_\w+\.\w+|.*control_input\.name|.*step\.(model_name|\w+_map\.\w+)"
        )
        stray = [each for each in left if not re.fullmatch(names, each)]
        assert "input.name" in left and not stray


@given(st.text(min_size=1))
def test_any_name_is_served_safely_and_shown_as_it_was(name):
    served, aliases = safe_name(name), Aliases([name])
    assert not unsafe_characters(served) and "/" not in served and served[0] not in "-."
    assert aliases.shown(f"in '{served}_0'") == f"in '{name}_0'"
    (text,) = aliases.in_configs({served: f'name: "{served}"'}).values()
    assert text_format.Parse(text, ModelConfig()).name == name


@pytest.fixture
def hostile(tmp_path, monkeypatch):
    """A broken subset. Whatever reached a shell would leave the file ``ran``."""
    monkeypatch.setenv("MARK", str(tmp_path / "ran"))
    monkeypatch.setenv("TRITON_CASEBOOK_RUNS", str(tmp_path / "runs"))
    step, run = "a`touch $MARK`;b", "$(touch $MARK)"
    private = f'parameters {{ key: "k" value {{ string_value: "{SECRET}" }} }} # {SECRET}x\n'
    more = f'instance_group {{ kind: KIND_CPU name: "{run}" }} default_model_filename: "{run}"\n{private}'
    text = str(ensemble("IN", "MID OUT", "IN > m > MID", "MID > m > OUT")).replace('"m"', json.dumps(step))
    text = f'{private}default_model_filename: "{run}"\n' + text.replace('"IN"', json.dumps(TENSOR))
    write_repository(tmp_path / "models", **{TOP: text, step: step_config(more=more)})
    yield tmp_path / "models", step
    assert not (tmp_path / "ran").exists()


def texts_under(folder):
    return {path: path.read_text(errors="replace") for path in folder.rglob("*") if path.is_file()}


@pytest.mark.live
def test_a_rehearsal_and_a_bisection_show_the_readers_names_and_run_none(hostile, tmp_path):
    path, step = hostile
    run = rehearse(path)
    assert run["output subsets"].faults == 20 and not run["output subsets, fixed"].faults, run
    assert f"in ensemble '{TOP}'" in run["output subsets"].example and list(run.stand_ins) == [step]
    assert any("unsafe-name" in said for said in run.conclusion.not_seen)
    assert step in open_run(run.folder).pictures()[0].alt
    found = cli_json(
        "bisect", "--repo", path, "--model", TOP, "--fault", "subsets", "--versions", "2.51", status=1
    )
    assert TOP in open_run(found["results"][0]["run_dir"]).trials[0].example
    page = run.write_page(tmp_path / "page.html").read_text()
    for text in (*texts_under(tmp_path / "runs").values(), page, json.dumps([run.to_json(), found])):
        assert not any(each in text for each in (SECRET, safe_name(TOP), safe_name(step)))


@pytest.mark.live
def test_kept_names_stay_text_in_a_report(hostile, tmp_path):
    (path, step), out = hostile, tmp_path / "report"
    result = reduce(path, out=out, keep_names=True, seconds=0.001)
    assert result.verdict == "reproduced" and TOP in result.error, result
    assert set(Models.read(out / "models")) == {safe_name(TOP), safe_name(step)}
    texts = texts_under(out)
    assert not any(SECRET in text for text in texts.values())
    for file in out.rglob("*.py"):
        ast.parse(texts[file], feature_version=(3, 8))
    prose = [line for line in texts[out / "REPORT.md"].splitlines() if not line.startswith("    ")]
    assert step in texts[out / "REPORT.md"] and not re.search("touch|resnet|<b>", "\n".join(prose))


def test_two_reductions_cannot_share_a_folder(tmp_path):
    path, out = chain(tmp_path / "models"), tmp_path / "out"
    with claimed(out, path), pytest.raises(CasebookError, match="another `reduce`"):
        reduce(path, out=out)
    assert not out.exists()


def test_with_no_room_for_stand_ins_the_findings_are_still_given(tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Models, "write", full)
    run = rehearse(chain(tmp_path))
    assert "[output-subset]" in str(run) and "No space left" in run.reason and run.conclusion.exit_status == 2


@pytest.mark.live
@pytest.mark.parametrize(("folder", "said"), [("CACHE", "write the cache"), ("RUNS", "store the run")])
def test_with_a_folder_that_cannot_be_written_the_findings_are_still_given(tmp_path, folder, said):
    done = cli("rehearse", chain(tmp_path, 2, 1), env={f"TRITON_CASEBOOK_{folder}": "/dev/null/folder"})
    assert done.returncode and "[output-subset]" in done.stdout and f"cannot {said}" in done.stderr, done
